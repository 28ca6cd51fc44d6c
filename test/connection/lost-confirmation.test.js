import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { afterTest, pollClient } from '../edge/harness.js';
import { counted, counter, upTo } from '../support/counter.js';
import { addRoute, startNetwork } from '../support/network.js';
import { until } from '../support/until.js';
import { startProxy } from './proxy.js';

const { add } = CounterService.method;

test.each(['link', 'poll'])(
  'over %s, an event whose confirmation was lost is sent again with its id, and applied once',
  async (transport) => {
    const { edge, join } = await startNetwork(transport);
    const proxy = await startProxy(edge.address);
    afterTest(() => proxy.close());
    const client = await join('client', { connection: { edge: proxy.address } });
    const stored = (count) =>
      until(async () => {
        const ids = await poller.ids('server');
        return ids.length >= count && ids;
      });
    const poller = pollClient(edge);
    const [first, second] = upTo(2);

    proxy.dropAnswers();
    await client.send(add, { key: 'a', n: first });
    const [id] = await stored(1);
    proxy.cut();
    expect((await stored(2)).slice(0, 2)).toEqual([id, id]);

    await client.send(add, { key: 'a', n: second });
    const server = await join('server', { actors: { counter }, routes: [addRoute] });
    const { context } = await server.actors.counter.get('a').waitFor((it) => it.context.count >= 2);
    expect(context).toEqual(counted(2));
  },
);

import { handle } from 'xstate-serverconn';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { startNetwork } from '../support/network.js';
import { nextNotice } from '../support/runtimes.js';
import { until } from '../support/until.js';
import { commandOn, hostile, hostileShown } from './command.js';

const { add } = CounterService.method;

/** Events 0 and 1 from one sender, whose handler throws on those in `failing`. */
async function openWithFailure() {
  const { join } = await startNetwork();
  const storage = freshStorage();
  const [failing, handled] = [new Set([0]), []];
  const handler = ({ n }) => {
    if (failing.has(n)) throw new Error(hostile);
    handled.push(n);
  };
  const server = await join('server', {
    ...storage,
    routes: [handle(add, handler)],
    handlerRetry: { retryBaseMs: 7_200_000, retryMaxMs: 7_200_000 },
  });
  const client = await join('client');
  await Promise.all([nextNotice(server, 'error'), ...[0, 1].map((n) => client.send(add, { n }))]);
  const [{ seq: id }] = await sql(`select seq from ${storage.schema}.inbox where failures = 1`);
  return { server, storage, failing, handled, id, run: commandOn(storage) };
}

describeOnPostgres('an event whose handler fails', () => {
  test('is shown with its cause and next try, and can be skipped and sent again', async () => {
    const { server, failing, handled, id, run } = await openWithFailure();
    const [list, status, doctor] = await Promise.all(
      [['handlers', 'list'], ['status'], ['doctor']].map((args) => run(args)),
    );
    for (const { out } of [list, status, doctor]) {
      expect(out).toMatch(/counter.v1.CounterService\/Add .*client .*in 1(\.\d)? h/);
      expect(out).toContain(hostileShown);
    }
    expect(doctor.out).toContain(`serverconn handlers skip ${id}`);

    const { deadLetter } = await run.json(['handlers', 'skip', id]);
    await until(() => handled.length === 1);
    expect((await server.deadLetters.list()).items).toMatchObject([
      { id: deadLetter, reason: 'SKIPPED', message: hostile, sender: 'client' },
    ]);
    expect((await run(['handlers', 'skip', id])).code).toBe(3);
    failing.clear();
    await server.deadLetters.retry(deadLetter);
    await until(() => handled.length === 2);
    expect(handled).toEqual([1, 0]);
  });

  test('is tried again on request, but only by its id if it is held', async () => {
    const { server, storage, handled, failing, id, run } = await openWithFailure();
    await Promise.all([nextNotice(server, 'error'), run(['handlers', 'retry', '--all'])]);
    await sql(`update ${storage.schema}.inbox set retry_at = null, failing_since = 1`);
    expect(await run.json(['handlers', 'retry', '--all'])).toMatchObject({ count: 0 });

    // Its 24 hours start again, or this failure would make it a dead letter.
    await Promise.all([nextNotice(server, 'error'), run(['handlers', 'retry', id])]);
    failing.clear();
    await run(['handlers', 'retry', id]);
    await until(() => handled.length === 2);
    expect(handled).toEqual([0, 1]);
  });
});

import type { Overview } from '../../src/operations/index.js';
import { nextTry, tally } from '../../src/text/format.js';
import { Action } from '../actions.js';
import { Card, Table, Text, When } from '../parts.js';
import { write } from '../server.js';

/** The overview's table of events whose handlers fail. */
export const FailingEvents = ({ now, failing }: Overview) => (
  <Card
    title="Failing handlers"
    aside={<Action label="Retry all" run={() => write('retryAllEvents', {})} />}
  >
    <Table
      head={['Route', 'Sender', 'Error', 'Since', 'Next try', '']}
      empty=""
      rows={failing.map(({ id, route, count, sender, error, since, retryAt }) => (
        <tr key={id}>
          <td>
            <Text of={route} /> {count > 1 && <small>one of {tally(count)}</small>}
          </td>
          <td>
            <Text of={sender} mono />
          </td>
          <td class="bad">
            <Text of={error} />
          </td>
          <td>
            <When time={since} now={now} />
          </td>
          <td>{nextTry(retryAt, now)}</td>
          <td class="number">
            <Action label="Retry now" run={() => write('retryEvent', { id })} />{' '}
            <Action
              label="Skip"
              kind="danger"
              ask="Skip this event? It becomes a dead letter, and those behind it go on."
              run={() => write('skipEvent', { id })}
            />
          </td>
        </tr>
      ))}
    />
  </Card>
);

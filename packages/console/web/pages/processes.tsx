import type { Process } from '../../src/operations/index.js';
import { counted, span } from '../../src/text/format.js';
import { Badge, Card, Table, Text } from '../parts.js';
import { perSecond, type Rates } from '../rates.js';

function Row({ now, process, rates }: { now: number; process: Process; rates?: Rates }) {
  const { host = '', pid, hosts, connection, silent, startedAt, totals, problems = [] } = process;
  return (
    <tr>
      <td>
        <Text of={host} />{' '}
        <small>
          pid {pid}
          {hosts === false && ', sends only'}
        </small>
      </td>
      <td>{connection ? <Text of={connection.mailbox} mono /> : <small>none</small>}</td>
      <td>
        {connection ? <Badge of={connection.state} /> : <small>none</small>}{' '}
        {connection?.enabled === false && <Badge of="disabled" />} {silent && <Badge of="silent" />}
        {[...problems, ...(process.limits ?? [])].map((problem) => (
          <p class="bad">
            <Text of={problem} />
          </p>
        ))}
      </td>
      <td class="number">{span(now - startedAt)}</td>
      {(['events', 'received', 'sent', 'commits'] as const).map((name) => (
        <td class="number">{perSecond(rates?.[name])}</td>
      ))}
      <td class="number">{totals?.errors}</td>
    </tr>
  );
}

interface Props {
  now: number;
  processes: Process[];
  /** By the process's id. */
  last: Map<string, { rates?: Rates }>;
}

/** The overview's table of live processes. */
export const Processes = ({ now, processes, last }: Props) => (
  <Card title="Processes" aside={counted(processes.length, 'live process', 'live processes')}>
    <Table
      head={[
        'Process',
        'Mailbox',
        'Connection',
        '>Up',
        '>Events/s',
        '>In/s',
        '>Out/s',
        '>Commits/s',
        '>Errors',
      ]}
      empty="No runtime is running on this schema."
      rows={processes.map((process) => (
        <Row key={process.id} now={now} process={process} rates={last.get(process.id)?.rates} />
      ))}
    />
  </Card>
);

import type { inspection } from '#store';
import { span } from '../../text/format.js';
import { faultsOr, ok, problem, warning, type Check } from './check.js';

const longTransactionMs = 5 * 60_000;

/** What is wrong with Postgres and its settings. */
export function serverChecks(server: inspection.ServerFacts, embedded: boolean): Check[] {
  const { version, oldestTransaction: oldest, bloated } = server;
  return [
    server.versionNumber >= 130_000
      ? ok('version', `Postgres ${version}`)
      : problem('version', `Postgres ${version} is too old.`, 'Upgrade to Postgres 13 or later.'),
    ...faultsOr(
      [
        server.standby &&
          problem('durability', 'This is a read-only standby.', 'Connect to the primary.'),
        !server.fsync &&
          problem(
            'durability',
            'fsync is off: a power cut can corrupt the database.',
            'Set fsync = on.',
          ),
        !['on', 'remote_apply'].includes(server.synchronousCommit) &&
          warning(
            'durability',
            `synchronous_commit is ${server.synchronousCommit}. It is raised to on for every write of serverconn, and for your transactions that send. Your other commits may be lost in a ${server.synchronousCommit === 'off' ? 'crash' : 'failover'}.`,
            'Set synchronous_commit = on.',
          ),
      ],
      ok('durability', `fsync is on, and synchronous_commit is ${server.synchronousCommit}.`),
    ),
    ...faultsOr(
      [
        !embedded &&
          !server.autovacuum &&
          problem(
            'vacuum',
            'autovacuum is off, so the queues grow ever slower.',
            'Set autovacuum = on.',
          ),
        oldest !== null &&
          oldest.ageMs > longTransactionMs &&
          warning(
            'vacuum',
            `A transaction of backend ${oldest.pid} has been open for ${span(oldest.ageMs)}, and holds vacuum back.`,
            `End it, with pg_terminate_backend(${oldest.pid}) if need be, and set idle_in_transaction_session_timeout.`,
          ),
        bloated &&
          warning(
            'vacuum',
            `Most rows of ${bloated.join(', ')} are dead.`,
            'Run VACUUM on them, and give autovacuum more workers.',
          ),
      ],
      ok('vacuum', 'Nothing holds vacuum back.'),
    ),
  ];
}

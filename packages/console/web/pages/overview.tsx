import type { Overview } from '../../src/operations/index.js';
import { listedStatuses, longWaitMs, span, tally } from '../../src/text/format.js';
import { Action } from '../actions.js';
import { linkTo } from '../location.js';
import { ActorLink, Badge, Card, Failure, Table, Text, When } from '../parts.js';
import { useRates } from '../rates.js';
import { useLive, write } from '../server.js';
import { CountTile, RateTile } from '../tiles.js';
import { FailingEvents } from './failing-events.js';
import { Processes } from './processes.js';

const total = (counts: number[]) => counts.reduce((sum, count) => sum + count, 0);

const Suspended = ({ now, suspended }: Overview) => (
  <Card title="Suspended actors">
    <Table
      head={['Type', 'Key', 'Error', 'Since', '']}
      empty=""
      rows={suspended.map(({ type, key, error, since }) => (
        <tr key={`${type} ${key}`}>
          <td>
            <Text of={type} />
          </td>
          <td>
            <ActorLink type={type} id={key} />
          </td>
          <td class="bad">
            <Text of={error} />
          </td>
          <td>
            <When time={since} now={now} />
          </td>
          <td class="number">
            <Action label="Resume" run={() => write('resume', { type, key })} />
          </td>
        </tr>
      ))}
    />
  </Card>
);

const ActorTypes = ({ actors }: Overview) => (
  <Card title="Actors">
    <Table
      head={['Type', '>Hosts', '>Active', '>Done', '>Paused', '>Suspended']}
      empty="No runtime has hosted actors here."
      rows={actors.map(({ type, version, hosts, ...counts }) => (
        <tr>
          <td>
            <a href={linkTo('actors', { type })}>
              <Text of={type} />
            </a>{' '}
            <small>v{version}</small>
          </td>
          <td class="number">{hosts || <Badge of="none" tone="problem" />}</td>
          {listedStatuses.map((status) => (
            <td class="number">
              {counts[status] ? (
                <a href={linkTo('actors', { type, status })}>{tally(counts[status])}</a>
              ) : (
                <small>0</small>
              )}
            </td>
          ))}
        </tr>
      ))}
    />
  </Card>
);

const Backlogs = ({ backlogs }: Overview) => (
  <Card title="Backlogs">
    <Table
      head={['Queue', '>Waiting', '>Oldest', 'For']}
      empty="Nothing is waiting."
      rows={backlogs.map(({ kind, name, count, oldestAgeMs, oldestKey, served }) => (
        <tr>
          <td>
            <Text of={name} /> <small>{kind === 'outbox' ? 'outbox' : 'inbox'}</small>{' '}
            {!served && <Badge of="not served" tone="problem" />}
          </td>
          <td class="number">{tally(count)}</td>
          <td class={oldestAgeMs > longWaitMs ? 'number bad' : 'number'}>{span(oldestAgeMs)}</td>
          <td>
            {kind === 'actor' ? (
              <ActorLink type={name} id={oldestKey} />
            ) : (
              <Text of={oldestKey} mono />
            )}
          </td>
        </tr>
      ))}
    />
  </Card>
);

export function OverviewPage() {
  const { data, error } = useLive('overview', {}, 1000);
  const { last, sums } = useRates(data);
  if (!data) return <Failure error={error} />;
  const { now, processes, actors, backlogs, deadLetters, suspended } = data;
  const oldestMs = Math.max(0, ...backlogs.map(({ oldestAgeMs }) => oldestAgeMs));
  return (
    <>
      <Failure error={error} />
      <div class="title">
        <h1>Overview</h1>
        <small>
          Schema <Text of={data.schema} mono />
        </small>
      </div>
      <div class="tiles">
        <RateTile label="Events taken" series={sums.map(({ events }) => events)} />
        <RateTile label="Mail in" series={sums.map(({ received }) => received)} />
        <RateTile label="Mail out" series={sums.map(({ sent }) => sent)} />
        <CountTile
          label="Waiting"
          count={total(backlogs.map(({ count }) => count))}
          note={`Oldest ${span(oldestMs)}`}
          tone={oldestMs > longWaitMs ? 'warning' : ''}
        />
        <CountTile
          label="Suspended"
          count={total(actors.map((each) => each.suspended))}
          note={[...new Set(suspended.map(({ type }) => type))].join(', ')}
          tone="problem"
          href={linkTo('actors', { type: suspended[0]?.type, status: 'suspended' })}
        />
        <CountTile
          label="Dead letters"
          count={total(deadLetters.map(({ count }) => count))}
          note={deadLetters.map(({ reason }) => reason).join(', ')}
          tone="warning"
          href={linkTo('dead-letters')}
        />
      </div>
      {suspended.length > 0 && <Suspended {...data} />}
      {data.failing.length > 0 && <FailingEvents {...data} />}
      <Processes now={now} processes={processes} last={last} />
      <div class="columns">
        <ActorTypes {...data} />
        <Backlogs {...data} />
      </div>
    </>
  );
}

import { tally } from '../../src/text/format.js';
import { Action } from '../actions.js';
import { linkTo, type Params } from '../location.js';
import { Badge, Card, Chip, Failure, Json, Pager, Table, Text, When } from '../parts.js';
import { useLive, write } from '../server.js';

/** A dead letter does not change, so it is all but never read again. */
const onceMs = 3_600_000;

function Letter({ id }: { id: string }) {
  const { data, error } = useLive('letter', { id }, onceMs);
  if (!data) return <Failure error={error} />;
  const { message, subject, from, to, envelope, payload } = data;
  const facts = {
    [envelope?.kind ?? 'event']: subject,
    from,
    to,
    id,
    'idempotency key': envelope?.idempotencyKey,
    headers: envelope?.headers.join(', '),
  };
  return (
    <div class="stack">
      <Card
        title="Dead letter"
        aside={
          <>
            <Action
              label="Discard"
              kind="danger"
              ask="Discard this message for good?"
              run={() => write('discard', { id })}
            />
            <Action label="Retry" kind="primary" run={() => write('retry', { id })} />
          </>
        }
      >
        <p class="padded bad">
          <Text of={message} />
        </p>
        <dl class="facts">
          {Object.entries(facts).map(
            ([name, value]) =>
              value && (
                <>
                  <dt>{name}</dt>
                  <dd>
                    <Text of={value} mono />
                  </dd>
                </>
              ),
          )}
        </dl>
      </Card>
      <Card
        title="Payload"
        aside={
          <Text
            of={
              payload.form === 'numbered'
                ? `${payload.type || 'Unknown type'}, by field number`
                : payload.type
            }
          />
        }
      >
        <Json value={payload.value} />
      </Card>
    </div>
  );
}

export function DeadLettersPage({ params: { reason, after, id } }: { params: Params }) {
  const { data, error } = useLive('letters', { reason, after }, 1500);
  if (!data) return <Failure error={error} />;
  // Only a letter that was chosen is opened, so that no button comes to mean another one.
  const chosen = data.items.find((item) => item.id === id);
  const page = (params: Params) => linkTo('dead-letters', { reason, ...params });
  return (
    <>
      <Failure error={error} />
      <div class="title">
        <h1>Dead letters</h1>
      </div>
      <dl class="filters">
        <dt>Reason</dt>
        <dd>
          <Chip label="any" on={reason === undefined} href={linkTo('dead-letters')} />
          {data.reasons.map((each) => (
            <Chip
              label={each.reason}
              count={tally(each.count)}
              on={each.reason === reason}
              href={page({ reason: each.reason })}
            />
          ))}
        </dd>
      </dl>
      <div class={chosen ? 'columns wide-first' : ''}>
        <Card title="Undelivered" aside="Oldest first">
          <Table
            head={['Message', 'Reason', 'To', '>Stored']}
            empty="No dead letters."
            rows={data.items.map((item) => (
              <tr key={item.id} class={item === chosen ? 'chosen' : ''}>
                <td>
                  <a href={page({ after, id: item.id })}>
                    <Text of={item.subject.replace(/^.*\//, '') || '(unnamed)'} mono />
                  </a>{' '}
                  {item.from && (
                    <small>
                      from <Text of={item.from} />
                    </small>
                  )}
                </td>
                <td>
                  <Badge of={item.reason} />
                </td>
                <td>
                  <Text of={item.to} mono />
                </td>
                <td class="number">
                  <When time={item.createdAt} now={data.now} />
                </td>
              </tr>
            ))}
          />
          <Pager
            first={after !== undefined && page({})}
            next={data.next !== null && page({ after: String(data.next) })}
          />
        </Card>
        {chosen && <Letter id={chosen.id} />}
      </div>
    </>
  );
}

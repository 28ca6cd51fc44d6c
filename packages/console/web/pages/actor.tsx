import { useState } from 'preact/hooks';
import type { ActorView, Address } from '../../src/operations/index.js';
import { parseEvent } from '../../src/text/event-text.js';
import { printable, relative, tally } from '../../src/text/format.js';
import { Action } from '../actions.js';
import { Statechart } from '../drawing/statechart.js';
import { linkTo } from '../location.js';
import { Badge, Card, Failure, Json, States, Table, Text, When } from '../parts.js';
import { useLive, write } from '../server.js';

function Controls({ actor: { type, key, status, fault, skippable } }: { actor: ActorView }) {
  const pause = <Action label="Pause" run={() => write('pause', { type, key })} />;
  if (status !== 'paused' && status !== 'suspended' && !fault)
    return status === 'active' || status === 'new' ? pause : null;
  return (
    <>
      {status !== 'paused' && pause}
      {skippable && fault && (
        <Action
          label={`Skip ${fault.kind}`}
          ask={`Go on without ${printable(fault.what)}?${fault.kind === 'event' ? ' It becomes a dead letter.' : ''}`}
          run={() => write('resume', { type, key, skip: true })}
        />
      )}
      <Action label="Resume" kind="primary" run={() => write('resume', { type, key })} />
    </>
  );
}

function Sender({ actor: { type, key, accepts } }: { actor: ActorView }) {
  const [text, setText] = useState('');
  async function send() {
    const result = await write('send', { type, key, event: parseEvent(text) });
    setText('');
    return result;
  }
  return (
    <Card title="Send an event">
      <div class="sender">
        <textarea
          rows={2}
          aria-label="Event, as JSON"
          placeholder='{ "type": "…" }'
          spellcheck={false}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <div>
          {accepts.map((event) => (
            <button class="chip" onClick={() => setText(`{ "type": ${JSON.stringify(event)} }`)}>
              {printable(event)}
            </button>
          ))}
          <Action label="Send" run={send} />
        </div>
      </div>
    </Card>
  );
}

const EventName = ({ type, event }: { type: string; event: unknown }) =>
  event === null ? (
    <Text of={type} mono />
  ) : (
    <details>
      <summary>
        <Text of={type} mono />
      </summary>
      <Json value={event} />
    </details>
  );

function Evidence({ actor }: { actor: ActorView }) {
  const { now, inbox, timers, effects, history } = actor;
  return (
    <div class="stack">
      <Card title="Context">
        <Json value={actor.context} />
      </Card>
      {actor.output !== null && (
        <Card title="Output">
          <Json value={actor.output} />
        </Card>
      )}
      <Card title="Inbox" aside={inbox.count > 0 && tally(inbox.count)}>
        <Table
          empty="Nothing is waiting."
          rows={inbox.entries.map((entry) => (
            <tr>
              <td>
                <EventName {...entry} />
              </td>
              <td>
                <small>
                  <Text of={entry.sender} />
                </small>
              </td>
              <td class="number">
                <When time={entry.createdAt} now={now} />
              </td>
            </tr>
          ))}
        />
      </Card>
      <Card title="Timers and effects">
        <Table
          empty="None is running."
          rows={[
            ...timers.slice(0, 20).map(({ label, dueAt }) => (
              <tr>
                <td>
                  <Text of={label} mono />
                </td>
                <td class="number">
                  <When time={dueAt} now={now} />
                </td>
              </tr>
            )),
            ...effects.slice(0, 20).map(({ kind, name, attempt }) => (
              <tr>
                <td>
                  <Text of={name} mono /> <small>{kind}</small>
                </td>
                <td class="number">
                  <small>attempt {attempt}</small>
                </td>
              </tr>
            )),
          ]}
        />
      </Card>
      <Card title="History" aside="Latest first">
        <Table
          empty="No steps are recorded."
          rows={history.toReversed().map((step) => (
            <tr key={step.n}>
              <td>
                <EventName {...step} />
              </td>
              <td>{step.accepted ? <States value={step.value} /> : <Badge of="not taken" />}</td>
              <td class="number">
                <When time={step.at} now={now} />
              </td>
            </tr>
          ))}
        />
      </Card>
    </div>
  );
}

export function ActorPage({ address }: { address: Address }) {
  const { data: actor, error } = useLive('actor', address, 400);
  if (!actor) return <Failure error={error} />;
  const { type, diagnosis, updatedAt, now } = actor;
  return (
    <>
      <Failure error={error} />
      <div class="title">
        <h1>
          <a href={linkTo('actors', { type })}>
            <Text of={type} />
          </a>
          <span class="slash"> / </span>
          <Text of={actor.key} />
        </h1>
        <Badge of={actor.status} />
        <div class="controls">
          <Controls actor={actor} />
        </div>
      </div>
      <div class={`verdict ${diagnosis.tone}`}>
        <strong>
          <Text of={diagnosis.headline} />
        </strong>
        {[...diagnosis.details, ...(diagnosis.cure ? [diagnosis.cure] : [])].map((detail) => (
          <p>
            <Text of={detail} />
          </p>
        ))}
      </div>
      <div class="columns wide-first">
        <div class="stack">
          {actor.charts.map(({ name, structure, value }, index) => (
            <Card
              title={index === 0 ? 'Statechart' : `Child ${name}`}
              aside={index === 0 && updatedAt !== null && `Changed ${relative(updatedAt, now)}`}
            >
              <Statechart structure={structure} value={value} status={actor.status} />
            </Card>
          ))}
          {actor.status !== 'done' && actor.status !== 'retired' && <Sender actor={actor} />}
        </div>
        <Evidence actor={actor} />
      </div>
    </>
  );
}

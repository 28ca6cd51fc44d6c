import { actorKeys, bystanderKey, directKey, handledKey, killerKey } from './application.js';

const sides = ['client', 'server'];
const isHeld = "hold is not distinct from 'suspended' and retry_at is null";
const isHeldEvent = 'failure is not null and retry_at is null';

/** The tables in which work still waits. What waits behind something held is not waited for. */
export async function unfinishedWork({ stage }) {
  const tables = sides.flatMap((side) => {
    const schema = stage.schema(side);
    const held = `select actor, key from ${schema}.actors where ${isHeld}
      union select queue, key from ${schema}.inbox where ${isHeldEvent}`;
    return [
      `inbox where queue <> '@feed' and (queue, key) not in (${held})`,
      'outbox',
      'dead_letters',
      `actors where (busy or wake_at is not null or hold is not null or fault is not null) and not (${isHeld})`,
    ].map((rows) => `${schema}.${rows}`);
  });
  tables.push(`${stage.schema('edge')}.mail where address in ('client', 'server')`);
  const text = tables
    .map((table, index) => `select ${index} as index where exists (select from ${table})`)
    .join(' union all ');
  return (await stage.database.query({ text })).map(({ index }) => tables[index]);
}

function readActors({ stage }, condition) {
  const select = (side) =>
    `select actor, key, error from ${stage.schema(side)}.actors where ${condition}`;
  return stage.database.query({ text: sides.map(select).join(' union all ') });
}

/** An event that is held for its handler, in the shape of a held actor. */
export const heldEvent = (route) => ({
  actor: 'handler',
  key: route.includes('Echo') ? killerKey : route,
});

export async function readHeld(world) {
  const text = `select queue, failure from ${world.stage.schema('server')}.inbox where ${isHeldEvent}`;
  const events = await world.stage.database.query({ text });
  return [
    ...(await readActors(world, isHeld)),
    ...events.map(({ queue, failure }) => ({ ...heldEvent(queue), error: failure })),
  ];
}

export const readPaused = (world) => readActors(world, "hold = 'paused'");

/** Each key's contexts. The handler has none, so it has seen what it has run. */
export async function readContexts(world) {
  const [[client], [server]] = [world.awake('client'), world.awake('server')];
  const read = async (slot, name, key) =>
    (await slot?.runtime.actors[name].get(key).getSnapshot())?.context ?? {
      seen: [],
      errands: [],
      asked: [],
    };
  const handled = new Set(world.witnessed.handler.map(({ n }) => n));
  const stored = { [handledKey]: { sink: { seen: [...handled] } } };
  for (const key of [...actorKeys, bystanderKey, directKey]) {
    stored[key] = {
      source: key === directKey ? undefined : await read(client, 'source', key),
      sink: await read(server, 'sink', key),
      mirror: await read(server, 'mirror', key),
    };
  }
  return stored;
}

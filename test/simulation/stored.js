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

function readOrders({ stage }, columns, condition) {
  const text = `select ${columns} from ${stage.schema('client')}.actors
    where actor = 'order' and (${condition}) order by key`;
  return stage.database.query({ text });
}

/** When the timer of each order that is in its trial is due. */
export const readDueTimes = (world) =>
  readOrders(
    world,
    'key, wake_at::float8 as "dueAt"',
    `state::text ~ 'trial|evaluating' and wake_at is not null and hold is null and fault is null`,
  );

const hasMail = ({ stage }, condition) =>
  `key in (select key from ${stage.schema('client')}.inbox where queue = 'order' and ${condition})`;

/** The keys of the orders that code of this version cannot run, whether or not they are held. */
export async function readStranded(world, version, takesTips) {
  const waitsWithTip = hasMail(world, `${!takesTips} and body like '%"tip"%'`);
  const rows = await readOrders(world, 'key', `machine_version > ${version} or ${waitsWithTip}`);
  return rows.map(({ key }) => key);
}

/** While any shard is still to be visited, or to be taken over by the newest code, all orders count. */
export function readUnsettledOrders(world) {
  const schema = world.stage.schema('client');
  const awaitsVisit = `exists (select from ${schema}.visits v where actor = 'order' and (earlier <> '{}'
    or deployment < (select max(n) from ${schema}.deployments where actor = 'order')))`;
  const hasWork = `busy or wake_at is not null or hold is not null or ${hasMail(world, 'true')}`;
  return readOrders(world, 'key', `${hasWork} or ${awaitsVisit}`);
}

/** Each key's contexts. The handler has none, so it has seen what it has run. An order is its own sink. */
export async function readContexts(world, orderKeys) {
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
  for (const key of orderKeys) {
    const snapshot = await client?.runtime.actors.order.get(key).getSnapshot();
    const order = { seen: [], state: snapshot?.value, ...snapshot?.context };
    stored[key] = { order, sink: { seen: order.seen } };
  }
  return stored;
}

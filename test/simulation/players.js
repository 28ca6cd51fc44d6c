import {
  actorKeys,
  add,
  directKey,
  echo,
  handledKey,
  killerKey,
  patienceMs,
  sayGoodbye,
  sayHello,
} from './application.js';
import { below, chance, oneOf } from './random.js';

const ignore = () => {};

/** What callers and operators do during the storm, and the record of it. */
export function playersIn(world, history) {
  let ticks = 0;
  let numbers = 0;
  const inClient = (play) => () => {
    const slot = oneOf(world.awake('client', 'web'));
    if (slot) play(slot);
  };
  const anySlot = () => oneOf(world.slots);

  function deliver(runtime, { key, type, n, id, napMs }, by = oneOf(['send', 'send', 'apply'])) {
    if (type) return runtime.actors.order.get(key)[by]({ type, n }, { id });
    if (by === 'echo') return runtime.send(echo, {}, { id });
    if (key === directKey) return runtime.send(add, { key, n }, { id });
    if (key === handledKey) return runtime.send(sayGoodbye, { name: `${n}` }, { id });
    return runtime.actors.source.get(key)[by]({ type: 'add', n, napMs }, { id });
  }

  /** Returns the record of it. An event with a `type` is for an order. */
  function send({ runtime, process }, { key, type, n = ++numbers, id, napMs, repeat, by }) {
    const record = { key, type, n, id, napMs, repeat, process, begunAt: ++ticks };
    history.sends.push(record);
    world.note(process.name, 'sends', n, 'to', key);
    record.settled = deliver(runtime, record, by).then(
      () => (record.resolvedAt = ++ticks),
      (error) => {
        world.note(process.name, `fails to send ${n}: ${error}`);
        const explains = (it) => it.errors?.includes(error.code) || it.answers?.(record, error);
        if (world.troubles.some(explains)) record.refused = error.code;
      },
    );
    return record;
  }

  async function pause(runtime, key) {
    const actor = runtime.actors.source.get(key);
    const seen = async () => (await actor.getSnapshot())?.context.seen;
    await actor.pause();
    const before = await seen();
    for (const slot of world.awake('client')) send(slot, { key });
    await new Promise((resolve) => world.stage.clock.setTimeout(resolve, below(600)));
    history.pauses.push({ key, before, after: await seen() });
    await actor.resume();
  }

  return {
    sendFrom: send,
    send: inClient((slot) => {
      const key = oneOf([...actorKeys, directKey, handledKey]);
      for (let burst = below(3); burst >= 0; burst--) {
        const n = ++numbers;
        send(slot, {
          key,
          n,
          id: chance(0.5) ? `id${n}` : undefined,
          napMs: actorKeys.includes(key) && chance(0.15) ? below(5000) : undefined,
        });
      }
    }),
    sendEqual: inClient((slot) => send(slot, { key: oneOf([...actorKeys, directKey]), n: 0 })),
    repeat: inClient((slot) => {
      const earlier = oneOf(
        history.sends.filter(({ key, id, resolvedAt }) => id && resolvedAt && key !== killerKey),
      );
      if (earlier) send(slot, { ...earlier, repeat: true });
    }),
    call: inClient(({ runtime, process }) => {
      const name =
        chance(0.2) && history.calls.length > 0
          ? oneOf(history.calls).name
          : `${'x'.repeat(below(20))}${++numbers}`;
      const call = { name, process };
      history.calls.push(call);
      world.note(process.name, 'calls', name);
      runtime.request(sayHello, { name }, { idempotencyKey: name, timeoutMs: patienceMs }).then(
        ({ greeting }) => (call.greeting = greeting),
        (error) => (call.failure = error.code === 'STOPPED' || process.dead ? undefined : error),
      );
    }),
    pause: inClient(({ runtime }) => {
      history.operator ??= pause(runtime, oneOf(actorKeys))
        .catch(ignore)
        .finally(() => (history.operator = undefined));
    }),
    crash: () => world.crash(anySlot()),
    boot: () =>
      world.slots
        .filter(({ process }) => process.dead)
        .forEach((slot) => chance(0.7) && world.boot(slot)),
    deploy: () =>
      world
        .awake('client', 'server')
        .slice(below(4))
        .slice(0, 1)
        .forEach((slot) => world.replace(slot)),
    freeze() {
      const { process } = anySlot();
      world.note(process.name, 'freezes');
      process.freeze(oneOf([300, 2000, 13_000]));
    },
    cutLinks: () => anySlot().process.cutLinks(),
    cutSessions: () => anySlot().process.cutSessions(),
  };
}

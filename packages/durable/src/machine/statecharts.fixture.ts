import * as x from 'xstate';

export const eventTypes = ['A', 'B', 'C', 'D', 'E'];

/** Results and rejections that no codec knows. */
export class Receipt {
  #total;
  constructor(total) {
    this.#total = total;
  }
  toString = () => `Receipt ${this.#total}`;
}
export class Declined extends Error {
  retry = () => this.message;
}

/** What a machine can keep of an invoke's end. */
function kept(result) {
  if (result instanceof Declined) return `Declined ${result.retry()}`;
  return result instanceof Receipt ? result.toString() : result;
}

/** A seeded source of choices. */
export function dice(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  const below = (n) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * n);
  };
  return {
    below,
    chance: (percent) => below(100) < percent,
    pick: (items) => items[below(items.length)],
    some: (most, make) => Array.from({ length: below(most + 1) }, (_, index) => make(index)),
  };
}

/** Logic that runs outside a machine. It tells `world` what happens, and lets it decide results. */
function outsideLogic(world) {
  const subscribable =
    (name) =>
    ({ input }) => ({
      subscribe(observer) {
        const close = world.open(name, input, (choice) => {
          if (choice % 7 === 0) observer.complete();
          else if (choice % 7 === 1) observer.error(new RangeError(`stream ${choice}`));
          else observer.next({ type: eventTypes[choice % 5], value: choice });
          return choice % 7 < 2;
        });
        return { unsubscribe: close };
      },
    });
  return {
    promise: x.fromPromise(
      ({ input, signal }) =>
        new Promise((resolve, reject) => {
          signal.onabort = world.open('promise', input, (choice) => {
            if (choice % 8 === 0) reject(new TypeError(`rejected ${choice}`));
            else if (choice % 8 === 4) reject(new Declined(`declined ${choice}`));
            else if (choice % 2 === 1) resolve(new Receipt(choice));
            else resolve({ amount: BigInt(choice), at: new Date(choice) });
            return true;
          });
        }),
    ),
    callback: x.fromCallback(({ input, sendBack, receive, self }) => {
      receive((event) => world.note('received', input.tag, event));
      return world.open('callback', input, (choice) => {
        const event = { type: eventTypes[choice % 5], value: choice, from: self };
        if (choice % 3 === 0) input.parent.send(event);
        else sendBack(event);
        return false;
      });
    }),
    observable: x.fromObservable(subscribable('observable')),
    events: x.fromEventObservable(subscribable('events')),
    reducer: x.fromTransition(
      (state, event) => ({ ...state, seen: state.seen + event.type.length }),
      ({ input }) => ({ seen: input.n }),
    ),
  };
}

/** The same seed gives the same machine. Every transition burns `world`'s fuel, so steps settle. */
export function generateMachine(seed, world, depth = 0) {
  const { below, chance, pick, some } = dice(seed);
  const actors = outsideLogic(world);
  for (const name of depth < 2 ? ['left', 'right'] : []) {
    actors[name] = generateMachine(below(1e9), world, depth + 1);
  }
  const sources = [...Object.keys(actors), ...(depth < 2 ? ['left', 'right', 'left'] : [])];
  const systemIds = ['s0', 's1', 's2', 's3'];
  const all = [];
  let serial = 0;

  const input = () => {
    const tag = `${depth}/${serial++}`;
    return ({ context, self }) => ({ tag, n: context.n, parent: self });
  };
  const event = () => {
    const type = pick(eventTypes);
    return ({ context, self }) => ({ type, value: context.n, from: self });
  };
  const delayed = () =>
    chance(50) ? {} : { delay: pick([0, 10, 25, 'varying']), id: pick(['t1', 't2', undefined]) };
  const someone = () => {
    const [index, systemId] = [below(4), pick(systemIds)];
    return pick([
      ({ context, self }) => context.refs[index] ?? self,
      ({ context, self }) => context.parent ?? self,
      ({ system, self }) => system.get(systemId) ?? self,
      ({ context, self }) => context.refs.at(-1) ?? self,
    ]);
  };
  const spawning = () => {
    const [src, options] = [pick(sources), { input: input(), syncSnapshot: chance(20) }];
    const [named, systemId, asAction] = [chance(50), chance(40) && pick(systemIds), chance(30)];
    return x.enqueueActions(({ context, system, enqueue }) => {
      if (context.spawned >= 4) return;
      const id = named ? `spawn${context.spawned % 2}` : undefined;
      const given = { ...options, id, ...(systemId && !system.get(systemId) && { systemId }) };
      enqueue.assign({ spawned: context.spawned + 1 });
      if (asAction) enqueue.spawnChild(src, given);
      else enqueue.assign({ refs: ({ spawn }) => [...context.refs, spawn(src, given)] });
    });
  };
  const mix = x.assign({
    n: ({ context, event }) => (context.n * 31 + (event.value ?? 7)) % 1009,
    last: ({ event }) => kept(event.output ?? event.error) ?? event.snapshot?.context?.n,
  });

  function action() {
    const label = serial++;
    return pick([
      () => mix,
      () => mix,
      () => 'named',
      () => ({ type: 'named', params: ({ context }) => ({ label, n: context.n }) }),
      () =>
        ({ context, event }) =>
          world.note('inline', label, context, event),
      () => x.raise(event(), delayed()),
      () => x.sendTo(someone(), event(), delayed()),
      () => (depth > 0 ? x.sendParent(event(), delayed()) : x.emit(event())),
      () => x.cancel(pick(['t1', 't2'])),
      () => x.emit(event()),
      spawning,
      () => (chance(40) ? x.stopChild(({ context }) => context.refs[label % 4]) : spawning()),
      () => x.assign({ bag: ({ context }) => new Map(context.bag).set(label % 3, context.n) }),
      () => {
        const [first, second] = [action(), action()];
        return x.enqueueActions(({ context, enqueue, check }) => {
          enqueue(check('even') ? first : second);
          enqueue(({ event }) => world.note('closure', context.n, event));
        });
      },
      () =>
        x.assign(({ context }) => {
          if (context.n % (depth > 0 ? 4 : 60) === 1) throw new Error(`thrown at ${label}`);
          return {};
        }),
    ])();
  }

  function transition(extra = []) {
    const guard = pick(['even', x.not('even'), x.stateIn(`#${pick(all).id}`), 'fuel', 'fuel']);
    return {
      guard: x.and([guard, 'fuel']),
      target: chance(65) ? `#${pick(all).id}` : undefined,
      reenter: chance(20),
      actions: [...some(2, action), ...extra],
    };
  }

  function shape(level, parentType) {
    const state = { id: `m${depth}s${serial++}`, tags: some(1, () => pick(['red', 'blue'])) };
    if (level > 0) all.push(state);
    if (level > 0 && (level > 2 || chance(55))) {
      if (parentType !== 'parallel' && chance(level + depth > 1 ? 20 : 3)) state.type = 'final';
      return state;
    }
    if (chance(35)) state.type = 'parallel';
    else state.initial = 'k0';
    const keys = ['k0', 'k1', 'k2'].slice(0, 2 + below(2));
    state.states = Object.fromEntries(keys.map((key) => [key, shape(level + 1, state.type)]));
    if (level > 0 && chance(40)) {
      const history = { id: `m${depth}h${serial++}`, type: 'history', target: 'k1' };
      all.push((state.states.past = { ...history, history: pick(['shallow', 'deep']) }));
    }
    return state;
  }

  function fill(state) {
    if (state.type === 'history') return;
    Object.assign(state, { entry: some(2, action), exit: some(1, action) });
    if (state.type === 'final') {
      state.output = ({ context }) => context.n;
      return;
    }
    state.on = Object.fromEntries(
      some(3, () => [pick(eventTypes), [transition(), ...some(1, () => transition())]]),
    );
    if (chance(10)) state.always = transition([mix]);
    if (chance(30)) state.after = { [pick([10, 20, 'varying'])]: transition(), 45: transition() };
    if (state.states && chance(60) && all.includes(state)) state.onDone = transition([mix]);
    state.invoke = some(chance(40) ? 2 : 0, () => {
      const [unique, src] = [`invoke${serial++}`, pick(sources)];
      const id = chance(15) ? 'shared' : unique;
      const actions = chance(50) ? x.forwardTo(id) : x.sendTo(id, event(), delayed());
      if (chance(60)) state.on[pick(eventTypes)] = { guard: 'fuel', actions };
      return {
        id,
        src: chance(30) ? actors[src] : src,
        input: input(),
        systemId: depth === 0 && chance(30) ? unique : undefined,
        onDone: transition([mix]),
        onError: chance(depth > 0 ? 70 : 98)
          ? [transition([mix]), { actions: 'named' }]
          : undefined,
        onSnapshot: chance(30) ? transition([mix, 'named']) : undefined,
      };
    });
    for (const child of Object.values(state.states ?? {})) fill(child);
  }

  const root = shape(0);
  fill(root);
  // An action runs after its step, and a live actor's within it. So these two have a step in which nothing else happens.
  const passOnOr = (action) =>
    x.enqueueActions(({ event, self, enqueue }) => {
      const machines = Object.values(self.getSnapshot().children).filter((child) => {
        const { status, machine } = child.getSnapshot();
        return machine && status === 'active';
      });
      const child = machines[event.value % (machines.length + 1)];
      if (child) return enqueue.sendTo(child, event, { delay: 0 });
      if (!action) return;
      enqueue(action);
      Object.assign(world, { actsBack: true, fuel: 0 });
    });
  root.on.THROW = { actions: passOnOr(depth > 0 && 'throw') };
  root.on.SEND = { actions: passOnOr('send') };
  root.on.SENT = { actions: [mix, 'named'] };
  const recipient = someone();
  if (depth === 0) root.on['xstate.error.*'] = { actions: 'named' };
  return x
    .setup({
      actors,
      actions: {
        named: ({ context, event }, params) => world.note('named', params, context, event),
        throw: ({ event }) => {
          world.note('throw', event);
          world.fuel = 20;
          throw new Declined(`threw ${event.value}`);
        },
        send: (args) => {
          world.note('send', args.event);
          for (const value of [1, 2]) recipient(args).send({ type: 'SENT', value });
        },
      },
      guards: { even: ({ context }) => context.n % 2 === 0, fuel: () => world.fuel-- > 0 },
      delays: { varying: ({ context }) => context.n % 40 },
    })
    .createMachine({
      ...root,
      context: ({ input, self }) => ({ ...input, self, refs: [], spawned: 0, bag: new Map() }),
      output: ({ context }) => ({ total: BigInt(context.n) }),
    });
}

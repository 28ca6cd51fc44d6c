import { assign, fromPromise, setup } from 'xstate';
import { deliveryOf, durable } from 'xstate-serverconn';

export const trialMs = 25_000;

/**
 * What a release of the order machine may add to the one before it:
 *
 * - `body`: another body for one `assign`, and nothing else.
 * - `event`: the event type `tip`.
 * - `waits`: an `after` and an `invoke` on the state in which orders are parked.
 * - `rename`: version 2, whose `migrate` renames every state in which an order waits.
 */
export const changes = ['body', 'event', 'waits', 'rename'];

const renamed = { open: 'browsing', charging: 'paying', trial: 'evaluating' };

export const versionOf = ({ has }) => (has.includes('rename') ? 2 : 1);

/** The order machine of one release. Its `number` is only closed over, so no hash of the code sees it. */
export function orderOf(release, { clock, witness, charge }) {
  const { number, has } = release;
  const name = (state) => (has.includes('rename') ? renamed[state] : state);
  const note = [
    assign({ seen: ({ context, event }) => [...context.seen, event.n], steppedBy: () => number }),
    has.includes('body')
      ? assign({ cents: ({ context }) => context.cents + 120 })
      : assign({ cents: ({ context }) => context.cents + 100 }),
  ];
  const waits = {
    after: { 1500: { actions: assign({ reminded: true }) } },
    invoke: { src: 'audit', onDone: { actions: assign({ audited: true }) } },
  };

  const machine = setup({
    actors: {
      audit: fromPromise(async () => {}),
      charge: fromPromise(({ input, self }) => {
        witness('charge', { ...input, ...deliveryOf(self) });
        return charge(input.key);
      }),
    },
  }).createMachine({
    context: ({ input }) => ({ key: input.key, seen: [], cents: 0 }),
    on: { note: { actions: note }, ...(has.includes('event') && { tip: { actions: note } }) },
    initial: name('open'),
    states: {
      [name('open')]: {
        on: {
          pay: { target: name('charging'), actions: note },
          try: { target: name('trial'), actions: note },
        },
        ...(has.includes('waits') && waits),
      },
      [name('charging')]: {
        invoke: { src: 'charge', input: ({ context: { key } }) => ({ key }), onDone: 'paid' },
      },
      [name('trial')]: {
        entry: assign({ triedAt: () => clock.now() }),
        after: {
          [trialMs]: { target: 'expired', actions: assign({ endedAt: () => clock.now() }) },
        },
      },
      paid: {},
      expired: {},
    },
  });

  if (versionOf(release) === 1) return machine;
  return durable(machine, {
    version: 2,
    migrate: ({ value, context }) => ({ value: renamed[value] ?? value, context }),
  });
}

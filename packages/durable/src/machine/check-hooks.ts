import { ServerConnError } from '#base';
import { createMachine } from 'xstate';
import * as internals from './internals.js';

const expected = 'act born cancel ended microstep relay schedule';
let checked = false;

/** Runs a small machine to its end, to see that XState still calls every hook that a tree needs. */
export function checkHooks(): void {
  if (checked) return;
  let cause: unknown;
  try {
    checked = hooksCalled() === expected;
  } catch (error) {
    cause = error;
  }
  if (checked) return;
  throw new ServerConnError(
    'UNSUPPORTED_XSTATE',
    'The installed XState lacks hooks that durable actors need. Install an xstate in the range >=5.19.4 <6.',
    { cause },
  );
}

function hooksCalled(): string {
  const called = new Set<string>();
  const note = (name: string) => () => void called.add(name);
  const logic: internals.Logic = createMachine({
    initial: 'waiting',
    states: {
      waiting: {
        entry: 'action',
        invoke: { src: createMachine({ type: 'final' }), onDone: 'done' },
        after: { 1: 'done' },
      },
      done: { type: 'final' },
    },
  });
  const root = internals.createRoot({
    nextId: () => 'child',
    born: note('born'),
    ended: note('ended'),
    microstep: note('microstep'),
    ignored: note('ignored'),
    schedule: note('schedule'),
    cancel: note('cancel'),
    relay(target, event) {
      called.add('relay');
      internals.deliver(target, event);
    },
  });
  const unused = (): never => {
    throw new Error('An unexpected hook was called.');
  };
  const rest = { missingActor: unused, emit: unused, log: unused, send: unused, listen: unused };
  internals.seal(root, { logic, act: note('act'), ...rest });
  internals.setSnapshot(root, logic.getInitialSnapshot(internals.scopeOf(root), undefined));
  if (internals.isUnstarted(root)) root.start();
  return [...called].sort().join(' ');
}

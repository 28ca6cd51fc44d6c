import { ServerConnError } from '#base';
import type { ConnectionState } from '#connection';
import type { System } from '#mail';
import type { ActorLogic, AnyActorScope, EventObject, Snapshot, Subscription } from 'xstate';
import { livePorts, type LivePort } from './live-port.js';

/** The connection's state, as `fromRuntime` mirrors it. */
export type RuntimeSnapshot = Snapshot<undefined> & {
  value: ConnectionState;
  /** Why it closed, if it was not stopped. */
  reason: unknown;
  matches(state: ConnectionState): boolean;
};

/** What `fromRuntime` needs of a runtime, and users do not. */
export interface Invocable {
  port: LivePort;
  attach(system: System): void;
  watch(listener: (state: ConnectionState, reason: unknown) => void): Subscription;
}

export const invocables = new WeakMap<object, Invocable>();

const snapshotOf = (
  value: ConnectionState,
  reason?: unknown,
  status: 'active' | 'stopped' = 'active',
): RuntimeSnapshot => ({
  status,
  output: undefined,
  error: undefined,
  value,
  reason,
  matches: (state) => state === value,
});

interface Changed extends EventObject {
  snapshot?: RuntimeSnapshot;
}

/**
 * Actor logic that runs a runtime for as long as its parent does. Invoke it with
 * `systemId: 'serverconn'`; the system's machines can then send and call, and routes reach them.
 */
export function fromRuntime(runtime: {
  start(): Promise<void>;
  stop(): Promise<void>;
}): ActorLogic<RuntimeSnapshot, EventObject> {
  const invocable = invocables.get(runtime);
  if (!invocable)
    throw new ServerConnError('INVALID_ARGUMENT', 'fromRuntime takes the result of createRuntime.');
  const watches = new WeakMap<object, Subscription>();

  // The parent's first entry actions run before its children start, and may already send.
  const initial = ({ system }: AnyActorScope) => {
    livePorts.set(system, invocable.port);
    return snapshotOf('initial');
  };

  return {
    getInitialSnapshot: initial,
    restoreSnapshot: (_, scope) => initial(scope),
    getPersistedSnapshot: ({ status, output, error }) =>
      ({ status, output, error }) as Snapshot<undefined>,
    start(_, { self, system }) {
      const show = (state: ConnectionState, reason: unknown) => {
        const changed: Changed = { type: 'serverconn.state', snapshot: snapshotOf(state, reason) };
        if (self.getSnapshot().status === 'active') self.send(changed);
      };
      invocable.attach(system);
      watches.set(self, invocable.watch(show));
      runtime.start().catch((error: unknown) => show('closed', error));
    },
    transition(snapshot, event: Changed, { self }) {
      if (event.type !== 'xstate.stop') return event.snapshot ?? snapshot;
      watches.get(self)?.unsubscribe();
      void runtime.stop();
      return snapshotOf('closed', undefined, 'stopped');
    },
  };
}

import {
  createActor,
  fromPromise,
  type ActionArgs,
  type AnyActorLogic,
  type AnyActorRef,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  type AnyStateNode,
  type MachineContext,
  type SnapshotStatus,
} from 'xstate';
import { idOf } from './saved.js';

/* Every use of a part of XState that is not documented. `check-hooks.ts` tries them at start. */

export interface AnySnapshot {
  status: SnapshotStatus;
  output?: unknown;
  error?: unknown;
}

export interface Logic {
  config?: unknown;
  getInitialSnapshot(scope: unknown, input: unknown): AnySnapshot;
  transition(snapshot: AnySnapshot, event: AnyEventObject, scope: unknown): AnySnapshot;
  start?(snapshot: AnySnapshot, scope: unknown): void;
  getPersistedSnapshot?(snapshot: AnySnapshot): AnySnapshot;
  restoreSnapshot?(snapshot: AnySnapshot, scope: unknown): AnySnapshot;
}

export type Args = ActionArgs<MachineContext, AnyEventObject, AnyEventObject>;
export type ActionFunction = (args: Args, params: unknown) => unknown;
export type Ref = AnyActorRef;

interface Executable {
  type: string;
  info: Args;
  params: unknown;
  exec: ActionFunction | undefined;
}

type Executor = (action: Executable) => void;

type Inspected =
  | { type: '@xstate.actor'; actorRef: Ref }
  | {
      type: '@xstate.microstep';
      actorRef: Ref;
      event: AnyEventObject;
      snapshot: AnyMachineSnapshot;
      _transitions: { target?: unknown; actions: unknown[] }[];
    }
  | { type: 'other' };

interface Inner {
  logic: Logic;
  sessionId: string;
  options: { systemId?: string };
  _parent: unknown;
  _snapshot: AnySnapshot;
  _syncSnapshot: boolean | undefined;
  _processingStatus: number;
  _actorScope: { actionExecutor: Executor; sealed?: { execute: Executor; hooks: ActorHooks } };
  _send(event: AnyEventObject): void;
  _stop(): void;
  system: { _unregister(actor: Ref): void };
}

const inner = (actor: Ref) => actor as unknown as Inner;

/** The ways out of a system of actors. */
export interface SystemHooks {
  nextId(): string;
  /** Called from an actor's constructor, before its logic is first used. */
  born(actor: Ref): void;
  ended(actor: Ref): void;
  microstep(tookTransition: boolean): void;
  /** A machine has no transition for an event. */
  ignored(actor: Ref, type: string, snapshot: AnyMachineSnapshot): void;
  relay(target: Ref, event: AnyEventObject): void;
  schedule(source: Ref, target: Ref, event: AnyEventObject, delayMs: number, id?: string): void;
  cancel(source: Ref, id: string): void;
}

/** The ways out of one actor. */
export interface ActorHooks {
  logic: Logic;
  /** An action of the user's, at the moment when a live actor would run it. */
  act(name: string, action: ActionFunction | undefined, args: Args, params: unknown): void;
  missingActor(src: unknown): void;
  emit(this: void, event: AnyEventObject): void;
  log(this: void, ...values: unknown[]): void;
  send(this: void, event: AnyEventObject): void;
  listen(this: void): never;
}

export const inertLogic: Logic = {
  getInitialSnapshot: () => ({ status: 'active' }),
  transition: (snapshot) => snapshot,
};

const create = (logic: Logic, options: object): Ref => createActor(logic as AnyActorLogic, options);

/** A root with no logic yet, whose system goes through the hooks. */
export function createRoot(hooks: SystemHooks, input?: unknown): Ref {
  const root = create(inertLogic, { id: idOf(0), input });
  inner(root).sessionId = idOf(0);
  // Without an observer, XState would throw the root's error from a timeout.
  root.subscribe({ error() {} });
  Object.assign(root.system, {
    _bookId: () => hooks.nextId(),
    _relay: (_source: Ref, target: Ref, event: AnyEventObject) => hooks.relay(target, event),
    _sendInspectionEvent(event: Inspected) {
      if (event.type === '@xstate.microstep') {
        hooks.microstep(event._transitions.some((it) => it.target || it.actions.length > 0));
        if (event._transitions.length === 0)
          hooks.ignored(event.actorRef, event.event.type, event.snapshot);
      } else if (event.type === '@xstate.actor' && logicOf(event.actorRef) !== inertLogic) {
        hooks.born(event.actorRef);
      }
    },
    scheduler: {
      schedule: hooks.schedule.bind(hooks),
      cancel: hooks.cancel.bind(hooks),
      cancelAll: hooks.ended.bind(hooks),
    },
  });
  return root;
}

/** A child with no logic yet, so that starting it does nothing. */
export function createChild(parent: Ref, n: number, id: string, systemId?: string): Ref {
  const child = create(inertLogic, { parent, id, systemId });
  inner(child).sessionId = idOf(n);
  return child;
}

/**
 * One function for all actors. XState wraps an executor in a closure that V8 allocates as long-lived,
 * so one that closed over its actor would keep the whole tree until a full collection.
 */
function actionExecutor(action: Executable): void {
  const { type, info, params, exec } = action;
  const { execute, hooks } = inner(info.self)._actorScope.sealed!;
  if (type === 'xstate.spawnChild') {
    const { actorRef, src } = params as { actorRef?: Ref; src: unknown };
    if (!actorRef) hooks.missingActor(src);
  }
  if (exec && type.startsWith('xstate.')) return execute(action);
  execute({ type, info, params, exec: () => hooks.act(type, exec, info, params) });
}

export function seal(actor: Ref, hooks: ActorHooks): void {
  const scope = inner(actor)._actorScope;
  const sealed = { execute: scope.actionExecutor, hooks };
  Object.assign(scope, { sealed, actionExecutor, emit: hooks.emit, logger: hooks.log });
  const { logic, send, listen } = hooks;
  // `relaySnapshots` stands in for `_syncSnapshot`, which would fire again on every restore.
  Object.assign(actor, { logic, send, subscribe: listen, on: listen, _syncSnapshot: false });
}

/** What `onSnapshot` and `syncSnapshot` ask for. Call it before `seal`. */
export function relaySnapshots(actor: Ref, parent: Ref): void {
  actor.subscribe({
    next(snapshot: AnySnapshot) {
      if (snapshot.status !== 'active') return;
      deliver(parent, { type: `xstate.snapshot.${actor.id}`, snapshot });
    },
    error() {},
  });
}

export const birthOf = (actor: Ref) => ({
  parent: inner(actor)._parent as Ref,
  src: actor.src as unknown,
  systemId: inner(actor).options.systemId,
  syncSnapshot: Boolean(inner(actor)._syncSnapshot),
});

const logicOf = (actor: Ref) => inner(actor).logic;
export const scopeOf = (actor: Ref): unknown => inner(actor)._actorScope;
export const isRunning = (actor: Ref) => inner(actor)._processingStatus === 1;
export const isUnstarted = (actor: Ref) => inner(actor)._processingStatus === 0;
export const deliver = (actor: Ref, event: AnyEventObject) => inner(actor)._send(event);

export function setSnapshot(actor: Ref, snapshot: AnySnapshot): void {
  inner(actor)._snapshot = snapshot;
}

export function halt(actor: Ref): void {
  inner(actor).system._unregister(actor);
  inner(actor)._stop();
}

export const activeStates = (snapshot: AnyMachineSnapshot): AnyStateNode[] => snapshot._nodes;

export const withStates = (snapshot: AnyMachineSnapshot, _nodes: AnyStateNode[]) =>
  ({ ...snapshot, _nodes }) as AnyMachineSnapshot;

/** Makes a running machine take transitions that it does not have: actions, then final states. */
export function force(
  actor: Ref,
  event: AnyEventObject,
  actions: unknown[],
  finals: AnyStateNode[],
) {
  const snapshot = actor.getSnapshot() as AnyMachineSnapshot;
  const machine = snapshot.machine as AnyStateMachine;
  const restore = () => Reflect.deleteProperty(machine, 'getTransitionData');
  const transitions = [
    { source: machine.root, actions },
    ...finals.map((state) => ({ source: state.parent, target: [state], actions: [] })),
  ];
  const others = activeStates(snapshot).filter((state) => !finals.includes(state));
  setSnapshot(actor, withStates(snapshot, others));
  Object.assign(machine, { getTransitionData: () => restore() && transitions });
  try {
    deliver(actor, event);
  } finally {
    restore();
  }
}

/** The settings of one of XState's own actions or guards, which it keeps on the function. */
export const builtInOf = (fn: object) =>
  'resolve' in fn || 'check' in fn
    ? (fn as { type?: string; delay?: unknown; src?: unknown; guards?: unknown[] })
    : undefined;

const promiseStart = String(fromPromise(() => Promise.resolve()).start);

// oxlint-disable-next-line typescript/unbound-method
export const isPromiseLogic = (logic: Logic) => String(logic.start) === promiseStart;

/** An actor of its own, which takes `parent` and `lookups` for its parent and its system. */
export function createDetached(
  logic: Logic,
  options: { id: string; snapshot: AnySnapshot },
  parent: object,
  lookups: object,
  sendBack: (event: AnyEventObject) => void,
): Ref {
  const actor = create(logic, options);
  inner(actor)._parent = parent;
  Object.assign(actor.system, lookups, {
    _relay(_source: Ref, target: Ref, event: AnyEventObject) {
      if (target === actor) deliver(actor, event);
      else if (target !== parent) target.send(event);
      // Once it has ended, this is XState's own done or error event, which the tree makes itself.
      else if (isRunning(actor)) sendBack(event);
    },
  });
  return actor;
}

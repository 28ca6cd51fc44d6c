import type { ActionArgs, AnyEventObject, MachineContext } from 'xstate';
import type { DurableCall, Step } from './contract.js';

type Args = ActionArgs<MachineContext, AnyEventObject, AnyEventObject>;

/** What a marked action or call sends: to a method, `<service>/<method>`, or to an actor. */
export interface Traffic {
  kind: 'sends' | 'calls' | 'sendToActor';
  to: string;
}

const labels = new WeakMap<object, Traffic>();
const actions = new WeakMap<object, (args: Args, params: unknown, step: Step) => void>();
const calls = new WeakMap<object, DurableCall>();

/** An action that a tree runs inside the step, with its `Step`. A live actor gives it none. */
export function markAction<Services = unknown, A = Args, Params = unknown>(
  run: (args: A, params: Params, step: Step<Services> | undefined) => void,
): (args: A, params: Params) => void {
  const action = (args: A, params: Params) => run(args, params, undefined);
  actions.set(action, run as (args: unknown, params: unknown, step: Step) => void);
  return action;
}

/** Logic that is `liveLogic` in a live actor, and a durable call in a tree. */
export function markCall<Logic extends object, Services = unknown>(
  liveLogic: Logic,
  call: DurableCall<Services>,
): Logic {
  const logic = { ...liveLogic };
  calls.set(logic, call);
  return logic;
}

export const markedAction = (action: object) => actions.get(action);

export const markedCall = (logic: object) => calls.get(logic);

/** Names what a marked action or call sends, for the machine's structure. */
export function labelTraffic<Marked extends object>(marked: Marked, traffic: Traffic): Marked {
  labels.set(marked, traffic);
  return marked;
}

export const trafficOf = (marked: unknown) => labels.get(marked as object);

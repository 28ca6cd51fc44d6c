import { checkOptionNames, ServerConnError, type StatusError } from '#base';
import type { RequestRef } from '#connection';
import { labelTraffic, markAction, type Step } from '#durable';
import { requestIdFor, type EnvelopeMaker, type EventOptions, type System } from '#mail';
import { describeMethod, type Method } from '#wire';
import type { DescMessage, MessageInitShape, MessageShape } from '@bufbuild/protobuf';
import type {
  ActionArgs,
  ActionFunction,
  EventObject,
  MachineContext,
  ParameterizedObject,
} from 'xstate';
import type { Exactly, Input, InputInit, PendingRequest, Returned } from '../messages.js';
import { livePortOf } from './live-port.js';

type Params = ParameterizedObject['params'] | undefined;

/** A value, or a function of `{ context, event }` and the action's params that gives one. */
type Given<T, C extends MachineContext, X extends EventObject, P, E extends EventObject> =
  T | ((args: ActionArgs<C, X, E>, params: P) => T);

type Action<
  C extends MachineContext,
  X extends EventObject,
  P extends Params,
  E extends EventObject,
> = ActionFunction<C, X, E, P, never, never, never, never, never>;

interface Execution {
  value: <T>(given: unknown) => T;
  system: System;
  /** Undefined in a live machine. */
  step: Step<EnvelopeMaker> | undefined;
}

function action(run: (execution: Execution) => void): never {
  return markAction((args, params, step) =>
    run({
      value: (given) => (typeof given === 'function' ? given(args, params) : given) as never,
      system: args.system,
      step: step as Step<EnvelopeMaker> | undefined,
    }),
  ) as never;
}

const missingArgument = (form: string) =>
  new ServerConnError('INVALID_ARGUMENT', `An argument is missing. Write ${form}.`);

/** Sends an event through the outbox. In a durable machine it commits with the transition. */
export function sendToServer<
  C extends MachineContext,
  X extends EventObject,
  P extends Params,
  E extends EventObject,
  M extends Method,
  const R extends Returned<InputInit<M>>,
>(
  method: M,
  message:
    | InputInit<NoInfer<M>>
    | ((args: ActionArgs<C, X, E>, params: P) => Exactly<R, Input<NoInfer<M>>>),
  options: {
    /** One recipient or several. Default: `remote`. */
    to?: Given<string | readonly string[], C, X, P, E>;
    /** Recipients drop a repeated id. Default: a new one. */
    id?: Given<string, C, X, P, E>;
    headers?: Given<Record<string, string>, C, X, P, E>;
  } = {},
): Action<C, X, P, E> {
  const info = describeMethod(method);
  checkOptionNames('sendToServer', options, ['to', 'id', 'headers']);
  const send: Action<C, X, P, E> = action(({ value, system, step }) => {
    const chosen: EventOptions = {
      to: value(options.to),
      id: value(options.id),
      headers: value(options.headers),
    };
    // A recipient that was asked for and came out missing must not fall back to `remote`.
    if (options.to !== undefined && chosen.to === undefined) {
      throw new ServerConnError('NO_RECIPIENT', `sendToServer(${info.name}): "to" gave undefined.`);
    }
    if (!step) return livePortOf(system, 'sendToServer').sendToServer(info, value(message), chosen);
    for (const envelope of step.services.events(info, value(message), chosen, step.now))
      step.post(envelope);
  });
  return labelTraffic(send, { kind: 'sends', to: info.name });
}

/** Augment it with each actor's name and event union, and `sendToActor` checks both. */
export interface ActorEvents {}

type ActorName = [keyof ActorEvents] extends [never] ? string : keyof ActorEvents;
type EventOf<Name> = Name extends keyof ActorEvents
  ? ActorEvents[Name]
  : EventObject & Record<string, unknown>;

/** Sends an event to another durable actor: from a durable machine, exactly once. */
export function sendToActor<
  C extends MachineContext,
  X extends EventObject,
  P extends Params,
  E extends EventObject,
  Name extends ActorName,
>(
  name: Name,
  key: Given<string, C, X, P, E>,
  event: Given<EventOf<NoInfer<Name>>, C, X, P, E>,
  options: {
    /** Creates the actor with this input if it is missing. */
    input?: Given<object, C, X, P, E>;
  } = {},
): Action<C, X, P, E> {
  if (event === undefined) throw missingArgument('sendToActor(name, key, event)');
  checkOptionNames('sendToActor', options, ['input']);
  const send: Action<C, X, P, E> = action(({ value, system, step }) => {
    if (step)
      step.tell({ actor: value(name), key: value(key) }, value(event), value(options.input));
    else
      livePortOf(system, 'sendToActor').sendToActor(
        value(name),
        value(key),
        value(event),
        value(options.input),
      );
  });
  return typeof name === 'string' ? labelTraffic(send, { kind: 'sendToActor', to: name }) : send;
}

/** Answers a routed request, now or many steps later. A `StatusError` fails it. */
export function reply<
  C extends MachineContext,
  X extends EventObject,
  P extends Params,
  E extends EventObject,
  O extends DescMessage,
  const R extends Returned<MessageInitShape<O>>,
>(
  request: Given<PendingRequest<O>, C, X, P, E>,
  message:
    | MessageInitShape<NoInfer<O>>
    | StatusError
    | ((args: ActionArgs<C, X, E>, params: P) => Exactly<R, MessageShape<O>> | StatusError),
): Action<C, X, P, E> {
  if (message === undefined) throw missingArgument('reply(request, message)');
  return action(({ value, system, step }) => {
    const asked = value<RequestRef | undefined>(request);
    const port = step ? undefined : livePortOf(system, 'reply');
    // What came as an event has nobody waiting.
    if (!asked || asked.idempotencyKey === '') return;
    if (!step) return port!.reply(asked, value(message));
    if (!asked.owner) {
      throw new ServerConnError(
        'INVALID_ARGUMENT',
        'A durable machine can only reply to a request that was routed to a durable actor.',
      );
    }
    step.answer(asked.owner, requestIdFor(asked), step.services.answer(asked, value(message)));
  });
}

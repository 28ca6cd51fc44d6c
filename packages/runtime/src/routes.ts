import { functionOption, nameOption, parseOptions, refuseOptions } from '#base';
import type { MessageMeta as Meta, Route as Routing } from '#connection';
import { describeMethod, type Method, type RpcMethod } from '#wire';
import * as v from 'valibot';
import type { EventFromLogic, EventObject } from 'xstate';
import type { MachineOf } from './actors/durable.js';
import type { Exactly, Input, Output, OutputInit, RequestPart, Returned } from './messages.js';

export type { Meta };

/** A handler's `Meta`. */
export interface HandlerMeta extends Meta {
  /** Aborts when the request expires, or when `stop` can wait no longer. */
  readonly signal: AbortSignal;
}

// What a route delivers is in its type alone, so that `createRuntime` can check it against the actors.
declare const delivers: unique symbol;

/** A route to the actor `Name`, whose `event` gives an `Event`. */
export interface AdaptedRoute<Name, Event> {
  readonly [delivers]: { actor: Name; event: Event };
}

/** A route to the actor `Name`, which receives a `RoutedEvent` with a `Message`. */
export interface PlainRoute<Name, Message> {
  readonly [delivers]: { actor: Name; message: Message };
}

/** A route to a live actor or a handler. */
export interface LocalRoute {
  readonly [delivers]: 'here';
}

type MessageOf<Event> = Event extends { message: infer Message; sender: string } ? Message : never;

/** Any route that fits these actors. */
export type RouteFor<A> =
  | LocalRoute
  | {
      [Name in keyof A]:
        | AdaptedRoute<Name, EventFromLogic<MachineOf<A[Name]>>>
        | PlainRoute<Name, MessageOf<EventFromLogic<MachineOf<A[Name]>>>>;
    }[keyof A];

type Adapter<M extends Method, Event> = (message: Input<M>, meta: Meta & RequestPart<M>) => Event;

const event = v.optional(functionOption<() => EventObject>());
const toActor = v.strictObject({
  actor: v.pipe(v.string('must be the name that the machine has in "actors"'), nameOption),
  key: v.custom<() => string>(
    (key) => typeof key === 'function',
    'must be a function, as in (message) => message.id',
  ),
  event,
  create: v.optional(v.boolean(), true),
});
const toLiveActor = v.strictObject({ systemId: nameOption, event });

const routings = new WeakMap<object, Routing>();

function register(routing: Routing): never {
  const route = Object.freeze({ name: routing.method.name });
  routings.set(route, routing);
  return route as never;
}

export const routeOption = v.pipe(
  v.custom<object>(
    (value) => routings.has(Object(value) as object),
    'must be the result of route() or handle()',
  ),
  v.transform((route) => routings.get(route)!),
);

/** Delivers a method's messages, exactly once, to the durable actor that `key` picks. */
export function route<
  M extends Method,
  const Name extends string,
  const Event extends EventObject = never,
>(
  method: M,
  to: {
    actor: Name;
    key: (message: Input<M>, meta: Meta) => string;
    event?: Adapter<M, Event>;
    /** With false, it reaches existing actors only. */
    create?: boolean;
  },
): NoInfer<[Event] extends [never] ? PlainRoute<Name, Input<M>> : AdaptedRoute<Name, Event>>;
/** Delivers a method's messages to a live actor. They wait in the inbox until it exists. */
export function route<M extends Method>(
  method: M,
  to: { systemId: string; event?: Adapter<M, EventObject> },
): LocalRoute;
export function route(method: Method, to: object): unknown {
  const info = describeMethod(method);
  return 'systemId' in Object(to)
    ? register({ kind: 'live', method: info, ...parseOptions('route', toLiveActor, to) })
    : register({ kind: 'actor', method: info, ...parseOptions('route', toActor, to) });
}

type Answer<M> = M extends RpcMethod
  ? Output<M>['$typeName'] extends 'google.protobuf.Empty'
    ? never
    : OutputInit<M>
  : never;

// Without `then`, any promise would pass for a message, whose fields are all optional.
type Handled<R, Shape> = [Shape] extends [never]
  ? void | Promise<void>
  : Promise<Exactly<R, Shape>> | (Exactly<R, Shape> & { then?: never });

/** Runs a function for each request or event of a method. It throws a `StatusError` to fail a request. */
export function handle<M extends Method, const R extends Returned<Answer<M>>>(
  method: M,
  handler: (message: Input<M>, meta: HandlerMeta) => Handled<R, Answer<NoInfer<M>>>,
): LocalRoute {
  refuseOptions('handle', arguments[2]);
  const checked = parseOptions('handle', v.object({ handler: functionOption<() => unknown>() }), {
    handler,
  });
  return register({ kind: 'handler', method: describeMethod(method), ...checked });
}

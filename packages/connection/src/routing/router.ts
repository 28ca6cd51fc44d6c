import { atOnce, checkName, messageOf, StatusError } from '#base';
import { unpackBody, type Incoming } from '#wire';
import type { Message } from '@bufbuild/protobuf';
import { fromTransition, type ActorRefFromLogic, type AnyActorRef } from 'xstate';
import type { RouterCounts } from '../contract.js';
import { Sealed } from '../primitives/sealed.js';
import type { Route } from '../route.js';
import type { Decision, QueuedDelivery } from '../seams/intake.js';
import { eventOf, metaOf } from './adapt.js';
import { rejection } from './rejection.js';
import type { RouteTable } from './route-table.js';

/** A queued delivery keeps its message, for a call that is served at once. */
export type Routed = Exclude<Decision, QueuedDelivery> | (QueuedDelivery & { message: Message });

type Dispatch = { type: 'dispatch'; batch: Sealed<Incoming> };
/** A router's answer: one decision for each envelope, in the same order. */
type Answer = { type: 'routed'; decisions: Sealed<Routed> };

interface RouterState {
  route: string;
  counts: RouterCounts;
}

export const routerId = (name: string) => `router:${name}`;

/** The logic of every router. Its input is the name of its route. */
export const createRouter = (routes: RouteTable) =>
  fromTransition<RouterState, Dispatch, AnyActorRef['system'], string, Answer>(
    (state, event, { emit }) => {
      if (event.type !== 'dispatch') return state;
      const route = routes.get(state.route)!;
      const decisions = event.batch.open().map((incoming) => decide(route, incoming));
      const refused = decisions.filter(({ kind }) => kind === 'rejection').length;
      const routed = state.counts.routed + decisions.length - refused;
      const rejected = state.counts.rejected + refused;
      emit({ type: 'routed', decisions: new Sealed(decisions) });
      return { route: state.route, counts: { routed, rejected } };
    },
    ({ input }) => ({ route: input, counts: { routed: 0, rejected: 0 } }),
  );

export type Router = ActorRefFromLogic<ReturnType<typeof createRouter>>;

function decide(route: Route, incoming: Incoming): Routed {
  let message: Message;
  try {
    message = unpackBody(route.method.input, incoming.envelope.body);
  } catch (error) {
    return rejection(incoming, 'UNDECODABLE', messageOf(error));
  }
  try {
    return adapt(route, incoming, message);
  } catch (error) {
    const reason = `The route for ${route.method.name} failed: ${messageOf(error)}`;
    const status = error instanceof StatusError ? error : undefined;
    return rejection(incoming, 'ADAPTER_FAILED', reason, status);
  }
}

function adapt(route: Route, { envelope, bytes }: Incoming, message: Message): Routed {
  if (route.kind !== 'actor') {
    if (route.kind === 'live') eventOf(route, message, metaOf(route.method, envelope));
    return { kind: 'queued', envelope, bytes, message };
  }
  const { actor, create } = route;
  const meta = metaOf(route.method, envelope);
  const key = atOnce('`key`', route.key(message, meta));
  checkName('actor key', key);
  if (meta.request) meta.request.owner = { actor, key };
  const event = eventOf(route, message, meta);
  return { kind: 'actor', envelope, bytes, actor, key, create, event };
}

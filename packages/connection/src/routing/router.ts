import type { Message } from '@bufbuild/protobuf';
import { fromTransition, type ActorRefFromLogic } from 'xstate';
import { atOnce, checkName, messageOf, StatusError, unpackBody } from '#protocol';
import type { Decision, Incoming, QueuedDelivery } from '#protocol';
import type { RouterCounts } from '../contract.js';
import type { Sealed } from '../primitives/sealed.js';
import { eventOf, metaOf } from './adapt.js';
import { rejection } from './rejection.js';
import type { RouteTable } from './route-table.js';
import type { Route } from './route.js';

/** A queued delivery keeps its message, for a call that is served at once. */
export type Routed = Exclude<Decision, QueuedDelivery> | (QueuedDelivery & { message: Message });

/** An envelope's place in its batch, which its router fills. */
export interface Place {
  incoming: Incoming;
  decision: Routed | undefined;
}

interface RouterState {
  route: string;
  counts: RouterCounts;
}

export const routerId = (name: string) => `router:${name}`;

/** The logic of every router. Its input is the name of its route. */
export const createRouter = (routes: RouteTable) =>
  fromTransition(
    (state: RouterState, event: { type: 'dispatch'; batch: Sealed<Place> }) => {
      if (event.type !== 'dispatch') return state;
      const route = routes.get(state.route)!;
      let { routed, rejected } = state.counts;
      for (const place of event.batch.open()) {
        place.decision = decide(route, place.incoming);
        if (place.decision.kind === 'rejection') rejected++;
        else routed++;
      }
      return { route: state.route, counts: { routed, rejected } };
    },
    ({ input }: { input: string }) => ({ route: input, counts: { routed: 0, rejected: 0 } }),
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

import { createActor } from 'xstate';
import type { ActorRef, AnyActorRef, AnyMachineSnapshot } from 'xstate';
import type { ServerConnError } from '#protocol';
import { Caller } from '../calls/caller.js';
import { createCalls } from '../calls/calls-machine.js';
import { Waiters } from '../calls/waiters.js';
import type { ConnectionSnapshot } from '../contract.js';
import { Courier } from '../egress/courier.js';
import { createEgress } from '../egress/egress-machine.js';
import { createHeartbeat } from '../egress/heartbeat-machine.js';
import { Parcels } from '../egress/parcels.js';
import type { Environment } from '../environment.js';
import { directReceiver } from '../ingress/direct.js';
import { createIngress } from '../ingress/ingress-machine.js';
import { createReplies } from '../ingress/replies-machine.js';
import { Deadlines } from '../primitives/deadlines.js';
import { Dispatcher } from '../routing/dispatcher.js';
import { RouteTable } from '../routing/route-table.js';
import { createRouter, routerId, type Router } from '../routing/router.js';
import { Jobs } from '../serving/jobs.js';
import { Server } from '../serving/server.js';
import { createConnectionMachine } from './connection-machine.js';
import type { ConnectionEvent } from './connection-setup.js';
import { createDrain } from './drain.js';
import { createTransportActor } from './transport-actor.js';

/** Wires the parts together, and starts the system in `initial`. */
export function assemble(env: Environment) {
  const child = (id: string): AnyActorRef =>
    (actor.getSnapshot() as AnyMachineSnapshot).children[id];
  const router = (name: string): Router => actor.system.get(routerId(name));

  const routes = new RouteTable();
  const deadlines = new Deadlines(env.clock, () => child('calls').send({ type: 'rearm' }));
  const parcels = new Parcels();
  const courier = new Courier(parcels, deadlines);
  const waiters = new Waiters(env, parcels, deadlines, () =>
    child('replies').send({ type: 'expect' }),
  );
  const dispatcher = new Dispatcher(env, routes, {
    router,
    isLiveCall: (correlationId) => waiters.knows(correlationId),
    responses: (batch) => child('calls').send({ type: 'responses', batch }),
  });
  const jobs = new Jobs(env, deadlines);
  const server = new Server(env, routes, jobs, courier);
  const outdated = (error: ServerConnError) => actor.send({ type: 'outdated', error });
  const receive = directReceiver(env, { dispatcher, server, jobs, outdated });
  const heartbeat = createHeartbeat(env, parcels);

  const machine = createConnectionMachine(env, {
    actors: {
      router: createRouter(routes),
      transport: createTransportActor(env, routes, receive),
      ingress: createIngress(env, dispatcher),
      replies: createReplies(env, {
        expected: () => waiters.needsReplyAddressPolled,
        receive,
        accepted: () => waiters.addressAccepted(),
        refused: (cause) => waiters.addressRefused(cause),
        failUnsent: () => waiters.failUnsent(),
      }),
      egress: createEgress(env, env.outbox, heartbeat.delivered),
      courier: createEgress(env, parcels, heartbeat.delivered),
      calls: createCalls(waiters),
      heartbeat: heartbeat.machine,
      drain: createDrain(jobs, child),
    },
    hangUp(reason) {
      waiters.close(reason);
      courier.close(reason);
    },
  });
  const actor: AnyActorRef = createActor(machine, {
    id: 'connection',
    clock: env.clock,
    inspect: env.inspect,
  }).start();

  const caller = new Caller(env, waiters, courier);
  const connection: ActorRef<ConnectionSnapshot, ConnectionEvent> = actor;
  return { actor: connection, child, router, routes, dispatcher, server, waiters, caller };
}

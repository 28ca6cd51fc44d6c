import type { ServerConnError } from '#base';
import { createActor } from 'xstate';
import type { ActorRef, AnyActorRef, AnyMachineSnapshot } from 'xstate';
import { Caller } from '../calls/caller.js';
import { createCalls } from '../calls/calls-machine.js';
import { PendingCalls } from '../calls/pending-calls.js';
import type { ConnectionSnapshot } from '../contract.js';
import { createEgress } from '../egress/egress-machine.js';
import { createHeartbeat } from '../egress/heartbeat-machine.js';
import { LiveSender } from '../egress/live-sender.js';
import { MemoryOutbox } from '../egress/memory-outbox.js';
import type { Environment } from '../environment.js';
import { directReceiver } from '../ingress/direct.js';
import { createIngress } from '../ingress/ingress-machine.js';
import { createReplies } from '../ingress/replies-machine.js';
import { Deadlines } from '../primitives/deadlines.js';
import { Dispatcher } from '../routing/dispatcher.js';
import { RouteTable } from '../routing/route-table.js';
import { createRouter, routerId, type Router } from '../routing/router.js';
import { Runs } from '../serving/runs.js';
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
  const memoryOutbox = new MemoryOutbox();
  const liveSender = new LiveSender(memoryOutbox, deadlines);
  const calls = new PendingCalls(env, memoryOutbox, deadlines, () =>
    child('replies').send({ type: 'expect' }),
  );
  const dispatcher = new Dispatcher(env, routes, {
    router,
    isLiveCall: (correlationId) => calls.knows(correlationId),
    responses: (batch) => child('calls').send({ type: 'responses', batch }),
  });
  const runs = new Runs(env, deadlines);
  const server = new Server(env, routes, runs, liveSender);
  const outdated = (error: ServerConnError) => actor.send({ type: 'outdated', error });
  const receive = directReceiver(env, { dispatcher, server, runs, outdated });
  const heartbeat = createHeartbeat(env, memoryOutbox);

  const machine = createConnectionMachine(env, {
    actors: {
      router: createRouter(routes),
      transport: createTransportActor(env, routes, receive),
      ingress: createIngress(env, dispatcher),
      replies: createReplies(env, {
        expected: () => calls.needsReplyAddressPolled,
        receive,
        accepted: () => calls.addressAccepted(),
        refused: (cause) => calls.addressRefused(cause),
        failUnsent: () => calls.failUnsent(),
      }),
      egress: createEgress(env, env.outbox, heartbeat.delivered),
      liveEgress: createEgress(env, memoryOutbox, heartbeat.delivered),
      calls: createCalls(calls),
      heartbeat: heartbeat.machine,
      drain: createDrain(runs, child),
    },
    hangUp(reason) {
      calls.close(reason);
      liveSender.close(reason);
    },
  });
  const actor: AnyActorRef = createActor(machine, {
    id: 'connection',
    clock: env.clock,
    inspect: env.inspect,
  }).start();

  const caller = new Caller(env, calls, liveSender);
  const connection: ActorRef<ConnectionSnapshot, ConnectionEvent> = actor;
  return { actor: connection, child, router, routes, dispatcher, server, calls, caller };
}

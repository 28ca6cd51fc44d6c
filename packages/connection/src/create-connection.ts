import { messageOf, ServerConnError, stoppedError } from '#base';
import { decodeEnvelope } from '#wire';
import { waitFor } from 'xstate';
import type { Connection, ConnectionActor, ConnectionDependencies } from './contract.js';
import { createEnvironment } from './environment.js';
import { assemble } from './lifecycle/assemble.js';
import { defaultStopTimeoutMs } from './lifecycle/connection-machine.js';
import { ingressIsAccepting } from './lifecycle/drain.js';
import { logStates } from './lifecycle/log-states.js';
import { askPresence } from './lifecycle/presence.js';

/** Builds the connection's actor system. It does no I/O before `start`. */
export function createConnection(dependencies: ConnectionDependencies): Connection {
  const stopping = new AbortController();
  const env = createEnvironment(dependencies, stopping.signal);
  const { actor, child, router, routes, dispatcher, server, calls, caller } = assemble(env);
  const closed = waitFor(actor, (snapshot) => snapshot.matches('closed'));
  let started: Promise<void> | undefined;
  logStates(env, actor as ConnectionActor);

  async function start(): Promise<void> {
    const settled = waitFor(actor, (it) => it.matches('ready') || it.matches('closed'));
    if (actor.getSnapshot().matches('initial')) void checkStorage();
    const snapshot = await settled;
    if (!snapshot.matches('ready')) throw snapshot.context.error ?? stoppedError();
  }

  async function checkStorage(): Promise<void> {
    try {
      await env.intake.load();
      actor.send({ type: 'start' });
    } catch (cause) {
      const message = `The mailbox's checkpoint could not be read: ${messageOf(cause)}`;
      const error = new ServerConnError('CHECKPOINT_UNREADABLE', message, { cause });
      actor.send({ type: 'start.failed', error });
    }
  }

  const setEnabled = (enabled: boolean) =>
    new Promise<void>((confirm) => actor.send({ type: 'enabled', enabled, confirm }));

  return {
    actor: actor as ConnectionActor,
    system: actor.system,
    get enabled() {
      return actor.getSnapshot().context.enabled;
    },
    start: () => (actor.getSnapshot().matches('closed') ? start() : (started ??= start())),
    async stop({ timeoutMs = defaultStopTimeoutMs } = {}) {
      actor.send({ type: 'stop', timeoutMs });
      await closed;
      stopping.abort(stoppedError());
      child('calls').send({ type: 'stopped' });
      // Runs that were cut short give up their claims before the caller closes the database.
      await new Promise((resolve) => process.nextTick(resolve));
    },
    addRoutes(added) {
      routes.add(added);
      for (const route of added) if (route.kind === 'handler') server.handlers.expect(route);
      actor.send({ type: 'routes', names: added.map(({ method }) => method.name) });
    },
    async setReading(reading) {
      actor.send({ type: 'reading', reading });
      if (reading) return;
      const { signal } = stopping;
      // Past the deadline of `stop`, an accept that hangs is no longer waited for.
      await waitFor(child('ingress'), (it) => !ingressIsAccepting(it), { signal }).catch(() => {});
    },
    enable: () => setEnabled(true),
    disable: () => setEnabled(false),
    request: (method, message, options) => caller.request(method, message, options),
    sendRequest: (method, message, options) => caller.sendRequest(method, message, options),
    awaitResponse: (method, id, options) => caller.awaitResponse(method, id, options),
    notify: (method, message, options) => caller.notify(method, message, options),
    presence: (mailboxes = [], options = {}) =>
      askPresence(env, { actor, ingress: child('ingress') }, mailboxes, options.signal),
    decide: (incoming) => dispatcher.decide(incoming),
    serve: async (bytes, signal) => server.serve(decodeEnvelope(bytes), signal),
    reply: (request, answer) => server.live.reply(request, answer),
    stats: () => ({
      ...dispatcher.counts,
      ...server.handlers.counts,
      expired: dispatcher.counts.expired + server.expired,
      routers: Object.fromEntries(
        routes.names.map((name) => [name, router(name).getSnapshot().context.counts]),
      ),
      pendingCalls: calls.pending,
      unclaimedResponses: calls.unclaimed,
    }),
  };
}

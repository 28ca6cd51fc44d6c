import { telemetry } from '#base';
import { replyEntry, typeNamed, withTrace } from '#durable';
import { requestIdFor } from '#mail';
import type { Core } from './core.js';
import type { Invocable } from './machines/from-runtime.js';
import { send } from './send.js';

/** The runtime as live machines use it. */
export function invocableOf(core: Core): Invocable {
  const { host, envelopeMaker, notices, storedMail } = core;
  const start = () => void core.start().catch(() => {});
  const background = (work: () => Promise<void>) => {
    start();
    core.store.assertUsable();
    work().catch((error: unknown) => notices.post({ type: 'error', source: 'live action', error }));
  };
  return {
    attach: (system) => core.live.attach(system),
    watch(listener) {
      if (storedMail)
        return storedMail.connection.actor.subscribe(({ value, context }) =>
          listener(value, context.error ?? core.startError),
        );
      core.start().then(
        () => listener('ready', undefined),
        () => {},
      );
      return { unsubscribe() {} };
    },
    port: {
      sendToServer: (method, message, options) =>
        background(() => send(core, method, message, options)),
      sendToActor(actor, key, event, input) {
        const type = typeNamed(host.types, actor);
        const entry = type.eventEntry(key, event, input);
        background(() => {
          const sending = telemetry()?.sendToActor('send', { actor, key });
          const stored = host.submit(withTrace(entry, sending?.traceparent));
          sending?.endWith(stored);
          return stored;
        });
      },
      reply(request, message) {
        const answer = envelopeMaker.answer(request, message);
        const { owner } = request;
        if (!owner) return core.mail.connection.reply(request, answer);
        background(() => host.submit(replyEntry(owner, requestIdFor(request), answer)));
      },
      request(method, message, options) {
        start();
        return core.withConnection(options, (connection) =>
          connection.request(method, message, options),
        );
      },
    },
  };
}

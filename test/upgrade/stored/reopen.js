import { createRuntime, handle } from 'xstate-serverconn';
import { createEdge } from 'xstate-serverconn/edge';
import { freePort } from '../../support/free-port.js';
import { silent } from '../../support/runtimes.js';
import { application, clockAt, hourMs, peek, storedAt } from './application.js';

// Both start today's code on what `write.js` stored, half an hour later by the application's clock.

const common = () => ({ clock: clockAt(storedAt + hourMs / 2), logger: silent });

/** The server alone, hosting nothing, so that all stays as it was stored. */
export async function startReader(storage) {
  const { actors, codecs } = application({}).server;
  const reader = createRuntime({ ...common(), ...storage.server, actors, codecs, host: false });
  await reader.start();
  return reader;
}

/** The whole application, with all that was broken mended but for the entry `unmendable`. */
export async function startMended(storage) {
  const calls = [];
  const outside = {
    check(key, entry) {
      if (entry === 'unmendable') throw new Error('still cannot take it');
    },
    call: async (call) => void calls.push(call),
  };
  const shared = common();
  const edge = createEdge({ ...shared, ...storage.edge, listen: `127.0.0.1:${await freePort()}` });
  await edge.start();
  const options = application(outside, edge.address);
  const server = createRuntime({ ...shared, ...storage.server, ...options.server });
  const client = createRuntime({ ...shared, ...storage.client, ...options.client });
  await Promise.all([server.start(), client.start()]);
  return {
    server,
    client,
    calls,
    clock: shared.clock,
    /** Adds the route that the released version lacked, and resolves with its first message. */
    addMissingRoute: () =>
      new Promise((resolve) => server.addRoutes(handle(peek, (blob) => (resolve(blob), blob)))),
    async stop() {
      await Promise.all([server, client].map((runtime) => runtime.stop({ timeoutMs: 500 })));
      await edge.stop();
    },
  };
}

import { isPlainObject, parseOptions, refuseOptions, ServerConnError } from '#base';
import type { Presence } from '#wire';
import * as v from 'valibot';
import type { Serving } from './grpc/serve.js';
import { parseEdgeOptions, type EdgeOptions } from './options.js';

/** The mailbox server. It holds no state of its own, so several can serve one database. */
export interface Edge extends AsyncDisposable {
  /** The `host:port` that it listens on. Before `start`, the one that it was given. */
  readonly address: string;
  /** The same for its Prometheus metrics. Undefined without the `metrics` option. */
  readonly metricsAddress: string | undefined;
  /** Migrates the schema and listens. It may be called again after a failure or a `stop`. */
  start(): Promise<void>;
  /**
   * Ends its links and pulls, and closes its connections to the database. It first waits for its last
   * answers and commits, for 3 s at most, or for `timeoutMs` if that is less.
   */
  stop(options?: { timeoutMs?: number | undefined }): Promise<void>;
  /** The mailboxes that have a link to any edge of this database: all, or of those named. */
  presence(mailboxes?: readonly string[]): Promise<Presence[]>;
}

const stopOptions = v.strictObject({
  timeoutMs: v.optional(v.pipe(v.number(), v.minValue(0, 'must not be negative'))),
});

/** Makes an edge. It checks its options at once, and does no I/O until `start`. */
export function createEdge(options: EdgeOptions): Edge {
  const settings = parseEdgeOptions(options);
  let address = settings.listen;
  let metricsAddress = settings.metrics;
  let serving: Promise<Serving> | undefined;
  let stopped = Promise.resolve();

  async function begin(previous: Promise<void>) {
    await previous;
    // gRPC is slow to load, and a program that only signs tokens does not need it.
    const { serve } = await import('./grpc/serve.js');
    const started = await serve(settings);
    ({ address, metricsAddress } = started);
    settings.logger.info({ address, metricsAddress }, 'The edge has started.');
    if (!settings.auth) {
      const message =
        'The edge has no auth, so it trusts everyone who can reach this loopback port.';
      settings.logger.warn({ address }, message);
    }
    return started;
  }

  async function end(started: Serving, timeoutMs?: number) {
    await started.stop(timeoutMs);
    settings.logger.info({ address }, 'The edge has stopped.');
  }

  function stop(timeoutMs?: number) {
    const last = serving?.catch(() => undefined);
    serving = undefined;
    if (last) stopped = last.then((started) => started && end(started, timeoutMs));
    return stopped;
  }

  return {
    get address() {
      return address;
    },
    get metricsAddress() {
      return metricsAddress;
    },
    async start(given?: unknown) {
      refuseOptions('edge.start', given);
      const attempt = (serving ??= begin(stopped));
      try {
        await attempt;
      } catch (error) {
        if (serving === attempt) serving = undefined;
        throw error;
      }
    },
    // As a signal's listener, it is given the signal's name.
    stop: async (given) =>
      stop(parseOptions('edge.stop', stopOptions, isPlainObject(given) ? given : {}).timeoutMs),
    [Symbol.asyncDispose]: () => stop(),
    async presence(mailboxes, given?: unknown) {
      refuseOptions('edge.presence', given);
      if (serving) return (await serving).presence(mailboxes);
      throw new ServerConnError('NOT_STARTED', 'The edge is not running. Call start() first.');
    },
  };
}

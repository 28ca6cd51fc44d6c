import { setMaxListeners } from 'node:events';
import { keepTrying, messageOf, safeLogger } from '#base';
import { LRUCache } from 'lru-cache';
import { toObserver, type InspectionEvent } from 'xstate';
import type { ConnectionDependencies } from './contract.js';
import { EdgeError } from './errors/edge-error.js';

/** What every part is given. It reaches machines by closure, so no inspector sees the token. */
export interface Environment extends ConnectionDependencies {
  /** Aborts when `stop` has waited as long as it will. */
  stopped: AbortSignal;
  /** The application version in which each of the latest senders wrote, when polling. */
  peerVersions: LRUCache<string, number>;
}

const harmless =
  <Args extends unknown[]>(call: (...args: Args) => void, onError = (_error: unknown) => {}) =>
  (...args: Args) => {
    try {
      call(...args);
    } catch (error) {
      onError(error);
    }
  };

/** The user's logger and inspector run inside the actors' steps, which a throw would end. */
export function createEnvironment(
  given: ConnectionDependencies,
  stopped: AbortSignal,
): Environment {
  setMaxListeners(0, stopped);
  const logger = safeLogger(given.logger);
  const observer = given.inspect && toObserver(given.inspect);
  const inspect =
    observer &&
    harmless(
      (event: InspectionEvent) => observer.next?.(event),
      (error) => logger.warn({}, `The inspector threw: ${messageOf(error)}`),
    );
  const peerVersions = new LRUCache<string, number>({
    maxSize: 8_000_000,
    sizeCalculation: (_, name) => name.length + 64,
  });
  return { ...given, stopped, peerVersions, logger, inspect, notify: harmless(given.notify) };
}

type Source = 'connection' | 'ingress' | 'egress' | 'handler';

/** Trouble with the edge is ordinary and mends itself, so it is logged only once it lasts. */
export function reportFailure(env: Environment, source: Source, error: unknown, attempt: number) {
  if (!(error instanceof EdgeError)) return env.notify({ type: 'error', source, error });
  const fields = { source, code: error.code, attempt };
  env.logger[attempt === 3 ? 'warn' : 'debug'](fields, `${messageOf(error)} Trying again.`);
}

/** Repeats a call to storage until it succeeds, the connection stops, or it is no longer wanted. */
export function retryStorage<T>(
  env: Environment,
  source: Source,
  work: () => Promise<T>,
  wanted: () => boolean = () => true,
): Promise<T> {
  const failed = (error: unknown, attempt: number) => {
    if (env.stopped.aborted || !wanted()) throw error;
    reportFailure(env, source, error, attempt);
  };
  // The first try is made even once the connection has stopped, so that a last answer is stored.
  const { clock, settings: backoff, stopped: signal } = env;
  return signal.aborted ? work() : keepTrying({ clock, backoff, signal, failed }, work);
}

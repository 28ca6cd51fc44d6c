import { detached, digest, ServerConnError, stoppedError } from '#base';
import type { Meta, Route, Supervise } from '#connection';
import type { Probation } from '#durable';
import type { Store } from '#store';
import { eventQueueOf } from './queue-entries.js';

/** A hash that changes with a handler's source. A live actor's code is out of sight. */
export const codeOf = (route: Route) =>
  route.kind === 'handler' ? digest(String(route.handler)) : '';

export const killedProcess = (error: unknown) =>
  error instanceof ServerConnError && error.code === 'KILLS_PROCESS';

/** A run that fails after this long may have blocked its process, and only escaped eviction. */
const longRunMs = 5000;

/** Gives handlers their share of the event loop, and refuses a message that keeps killing its process. */
export function supervisor({ suspects, slices, leases, clock }: Store, mailbox: string): Supervise {
  async function onProbation(probation: Probation, route: Route, meta: Meta, run: () => unknown) {
    await probation.ready;
    // The queue may have moved to another process during that wait. If both ran the suspect, two deaths would count as one.
    if (
      !meta.request &&
      probation.deaths > 0 &&
      leases.held(eventQueueOf(mailbox, route)).size === 0
    ) {
      probation.release();
      throw stoppedError();
    }
    const beganAt = clock.now();
    try {
      if (!probation.culprit) return await slices.run(run);
      const message = `The process kept dying or hanging while it handled this message of ${route.method.name}, so it is not run again until an operator retries it or the handler changes.`;
      throw new ServerConnError('KILLS_PROCESS', message, { outcome: 'failed' });
    } catch (error) {
      if (clock.now() - beganAt > longRunMs) probation.release();
      throw error;
    } finally {
      probation.clear();
    }
  }

  return (route, meta, handle) => {
    const run = () => detached(handle);
    if (!suspects.watching) return slices.run(run);
    const key = digest(meta.sender, meta.idempotencyKey);
    const probation = suspects.probation(
      { queue: `@handler:${route.method.name}`, key },
      codeOf(route),
    );
    return probation ? onProbation(probation, route, meta, run) : slices.run(run);
  };
}

import type { Route, Supervise } from '#connection';
import { detached, ServerConnError } from '#protocol';
import { digest, type Probation, type Store } from '#store';

/** A hash that changes with a handler's source. A live actor's code is out of sight. */
export const codeOf = (route: Route) =>
  route.kind === 'handler' ? digest(String(route.handler)) : '';

export const killedProcess = (error: unknown) =>
  error instanceof ServerConnError && error.code === 'KILLS_PROCESS';

/** Gives handlers their share of the event loop, and refuses a message that keeps killing its process. */
export function supervisor({ suspects, slices }: Store): Supervise {
  return (route, { sender, idempotencyKey }, handle) => {
    const run = () => detached(handle);
    if (!suspects.watching) return slices.run(run);
    const place = { queue: `@handler:${route.method.name}`, key: digest(sender, idempotencyKey) };
    const probation = suspects.probation(place, codeOf(route));
    return probation ? onProbation(probation, route, () => slices.run(run)) : slices.run(run);
  };
}

async function onProbation(probation: Probation, { method }: Route, run: () => unknown) {
  try {
    await probation.ready;
    if (!probation.culprit) return await run();
    const message = `The process kept dying or hanging while it handled this message of ${method.name}, so it is not run again until an operator retries it or the handler changes.`;
    throw new ServerConnError('KILLS_PROCESS', message, { outcome: 'failed' });
  } finally {
    probation.clear();
  }
}

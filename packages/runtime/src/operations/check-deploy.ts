import { messageOf, stoppedError } from '#base';
import { rehearse } from '#durable';
import { storedActors } from '#store';
import type { Core } from '../core.js';

/** What a deploy of this code would do to the stored actors. */
export interface DeployCheck {
  /** How many actors were loaded. */
  checked: number;
  /** Those that would be held, each with the reason. */
  problems: { actor: string; key: string; error: Error }[];
}

export async function checkDeploy({ host, store, phase }: Core): Promise<DeployCheck> {
  if (phase === 'stopped') throw stoppedError();
  const check: DeployCheck = { checked: 0, problems: [] };
  // One mistake may hold a million actors, and an error with its stack is large, so they share it.
  const errors = new Map<string, Error>();
  for (const [actor, type] of host.types) {
    for await (const stored of storedActors(store.sql, actor, type.settings.version)) {
      check.checked++;
      try {
        await store.slices.run(() => rehearse(type, stored, store.clock.now()), true);
      } catch (cause) {
        const message = messageOf(cause);
        if (!errors.has(message))
          errors.set(message, cause instanceof Error ? cause : new Error(message, { cause }));
        check.problems.push({ actor, key: stored.key, error: errors.get(message)! });
      }
    }
  }
  return check;
}

import { ServerConnError, StatusError } from '#base';
import type { Route } from '#connection';
import { AdminService } from '#wire';
import * as v from 'valibot';
import { handle, routeOption } from '../routes.js';
import type { DeadLetters } from './dead-letters.js';
import type { Health } from './health.js';

interface Administered {
  deadLetters: DeadLetters;
  health(): Promise<Health>;
  describe(): { actors: string[]; routes: string[] };
}

/** An operator's slip is worth telling them about, unlike a handler's other errors. */
function explain(error: unknown): never {
  const invalid = error instanceof ServerConnError && error.code.startsWith('INVALID_');
  throw invalid ? new StatusError('INVALID_ARGUMENT', error.message) : error;
}

export function adminRoutes(admins: readonly string[], runtime: Administered): Route[] {
  const { getStatus, listDeadLetters, retryDeadLetter, discardDeadLetter } = AdminService.method;
  const { deadLetters } = runtime;
  const routes = [
    handle(getStatus, async () => {
      const { live, ready, problems, backlog } = await runtime.health();
      const counts = {
        inbox: backlog?.inbox.count,
        outbox: backlog?.outbox.count,
        deadLetters: backlog?.deadLetters.count,
      };
      return { live, ready, problems, ...runtime.describe(), ...counts };
    }),
    handle(listDeadLetters, async ({ after, limit }) => {
      const page = await deadLetters
        .list({ after: after || undefined, limit: Math.min(limit || 100, 250) })
        .catch(explain);
      const items = page.items.map(({ id, reason, message, sender, route, createdAt }) => ({
        id,
        reason,
        message,
        sender,
        route,
        createdAtUnixMs: BigInt(createdAt.getTime()),
      }));
      return { items, next: page.next };
    }),
    handle(retryDeadLetter, async ({ id }) => ({
      found: await deadLetters.retry(id).catch(explain),
    })),
    handle(discardDeadLetter, async ({ id }) => ({
      found: await deadLetters.discard(id).catch(explain),
    })),
  ];
  return routes.map((route) => ({
    ...v.parse(routeOption, route),
    acceptFrom: (sender) => admins.includes(sender),
  }));
}

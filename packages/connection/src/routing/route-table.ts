import { ServerConnError } from '#base';
import type { Route } from '../route.js';
import type { RegisteredRoute } from '../seams/transport.js';

export function refuseDuplicateRoutes(
  known: ReadonlyMap<string, Route>,
  added: readonly Route[],
): void {
  const names = new Set(known.keys());
  for (const { method } of added) {
    if (names.has(method.name)) {
      throw new ServerConnError(
        'DUPLICATE_ROUTE',
        `There are two routes for ${method.name}. Keep one, and pass the message on from there.`,
      );
    }
    names.add(method.name);
  }
}

/** A connection's routes, by `<service>/<method>`. */
export class RouteTable {
  readonly #routes = new Map<string, Route>();

  get names(): string[] {
    return [...this.#routes.keys()];
  }

  get(name: string): Route | undefined {
    return this.#routes.get(name);
  }

  /** Adds all or none. */
  add(routes: readonly Route[]): void {
    refuseDuplicateRoutes(this.#routes, routes);
    for (const route of routes) this.#routes.set(route.method.name, route);
  }

  registration(): RegisteredRoute[] {
    return [...this.#routes].map(([name, { kind, method }]) => ({
      name,
      direct: kind === 'handler' && method.output !== undefined,
    }));
  }
}

import { quote, ServerConnError } from '#base';
import type { AnyEventObject } from 'xstate';

export const notDurable = (message: string) => new ServerConnError('NOT_DURABLE', message);

export const notProvided = (where: string, kind: string, name: unknown) =>
  new ServerConnError(
    'NOT_PROVIDED',
    `${where} names the ${kind} ${quote(String(name))}, which is not provided. Add it to the \`${kind}s\` of setup() or provide().`,
  );

export const inlineSpawn = (where: string) =>
  notDurable(
    `${where} spawns inline logic, which cannot be found again after a restart. Add the logic to the \`actors\` of setup(), and spawn it by name.`,
  );

export const cannotListen = () =>
  notDurable(
    'A listener on a durable actor would be lost when the actor is unloaded. Call `subscribe` or `on` inside an invoked actor, or use `onSnapshot` or the handle.',
  );

export const misfit = (name: string, problem: string, cure: string) =>
  new ServerConnError(
    'SNAPSHOT_MISFIT',
    `A stored ${quote(name)} actor no longer fits its machine: ${problem}. ${cure}.`,
  );

export const isMisfit = (error: unknown) =>
  error instanceof ServerConnError && error.code === 'SNAPSHOT_MISFIT';

/** For every event that comes from outside a step. */
export function checkEvent(event: unknown): asserts event is AnyEventObject {
  const type = typeof event === 'object' && (event as { type?: unknown } | null)?.type;
  if (typeof type !== 'string' || type === '' || !Object.hasOwn(event as object, 'type')) {
    throw new ServerConnError(
      'INVALID_ARGUMENT',
      "An event must be an object with a string `type`, such as { type: 'join' }.",
    );
  }
  if ((type.startsWith('xstate.') && type !== 'xstate.route') || type === '*') {
    throw new ServerConnError(
      'INVALID_ARGUMENT',
      `The event type ${quote(type)} is reserved for XState's own use. Choose another type.`,
    );
  }
}

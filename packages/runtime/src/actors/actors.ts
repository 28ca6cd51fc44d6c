import { countOption, parseOptions, refuseOptions, withWaitOptions } from '#base';
import { listActors } from '#store';
import * as v from 'valibot';
import type { AnyStateMachine, StateValue } from 'xstate';
import { Handle } from './handle.js';
import type { HandleContext } from './target.js';
import type { Actors } from './types.js';

export const searchText = v.optional(v.pipe(v.string(), v.excludes('\0', 'must not contain NUL')));

export const pageOptions = {
  after: searchText,
  limit: v.optional(v.pipe(countOption(), v.maxValue(10_000, 'must be at most 10,000')), 100),
  signal: v.optional(v.custom<AbortSignal>((value) => 'aborted' in Object(value))),
};

const listOptions = v.strictObject({
  ...pageOptions,
  state: v.optional(
    v.custom<StateValue>(
      (value) => value !== null && ['string', 'object'].includes(typeof value),
      'must be a state value',
    ),
  ),
  tag: searchText,
  status: v.optional(
    v.picklist(
      ['active', 'done', 'paused', 'suspended'],
      'must be active, done, paused or suspended',
    ),
  ),
});

/** The states that a state value names, each as its keys joined by dots. */
function pathsOf(value: StateValue): string[] {
  if (typeof value === 'string') return [value];
  return Object.entries(value).flatMap(([key, inner = {}]) => [
    key,
    ...pathsOf(inner).map((path) => `${key}.${path}`),
  ]);
}

export function actorsOf(context: HandleContext): Actors<AnyStateMachine> {
  const { store, type } = context;
  return {
    get(key, options?: unknown) {
      refuseOptions('get', options);
      return new Handle(context, key);
    },
    async list(filter = {}) {
      const { state, limit, signal, ...rest } = parseOptions('list', listOptions, filter);
      const query = {
        ...rest,
        actor: type.name,
        paths: state === undefined ? undefined : pathsOf(state),
        limit: limit + 1,
      };
      const rows = await withWaitOptions(store.clock, { signal }, () =>
        store.query((sql) => listActors(sql, query)),
      );
      const items = rows.slice(0, limit).map((row) => ({
        key: row.key,
        status: row.status,
        value: row.state === null ? undefined : (JSON.parse(row.state) as StateValue),
        error: row.error ?? undefined,
        retryAt: row.retryAt === null ? undefined : new Date(row.retryAt),
        updatedAt: new Date(row.updatedAt),
      }));
      return { items, next: rows.length > limit ? items.at(-1)!.key : undefined };
    },
  };
}

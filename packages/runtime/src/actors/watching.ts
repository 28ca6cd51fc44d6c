import {
  atOnce,
  callListener,
  checkOptionNames,
  deferred,
  ServerConnError,
  waitOptions,
} from '#base';
import type { SavedSnapshot, Subscriber } from '#durable';
import type { Subscription } from 'xstate';
import type { Snapshot, Target } from './target.js';
import type { WaitOptions } from './types.js';

function checkFunction(given: unknown, form: string): void {
  if (typeof given !== 'function')
    throw new ServerConnError('INVALID_ARGUMENT', `Expected a function, as in ${form}.`);
}

export async function waitFor(
  target: Target,
  predicate: (snapshot: Snapshot) => boolean,
  options?: WaitOptions,
): Promise<Snapshot> {
  checkFunction(predicate, "waitFor((snapshot) => snapshot.matches('paid'))");
  checkOptionNames('waitFor', options, waitOptions);
  const { store } = target.context;
  const { promise, resolve, reject } = deferred<Snapshot>();
  const finished = (state: unknown) => {
    const message = `${target.name} finished in state ${String(state)}, which is not what was waited for.`;
    reject(new ServerConnError('ACTOR_FINISHED', message, { outcome: 'failed' }));
  };
  const consider = (saved: SavedSnapshot) => {
    const snapshot = target.view(saved);
    if (atOnce('The predicate of waitFor', predicate(snapshot))) resolve(snapshot);
    else if (snapshot.status !== 'active') finished(JSON.stringify(snapshot.value));
  };
  // Updates wait for the first read, which may show an end that came after one of them.
  let early: SavedSnapshot[] | undefined = [];
  const begin = async () => {
    const { row } = await store.readActor(target.address);
    for (const saved of early!.splice(0)) consider(saved);
    early = undefined;
    if (row?.snapshot) consider({ ...row, snapshot: row.snapshot });
    if (row?.status === 'retired') finished(row.state);
  };
  const watching = watch(target, {
    update(update) {
      if ('saved' in update)
        callListener(() => (early ? early.push(update.saved) : consider(update.saved)), reject);
    },
    end: reject,
  });
  try {
    return await target.wait(options, () => {
      begin().catch(reject);
      return promise;
    });
  } finally {
    watching.unsubscribe();
  }
}

export function subscribe(target: Target, listener: (snapshot: Snapshot) => void): Subscription {
  checkFunction(listener, 'subscribe((snapshot) => {})');
  return watch(target, {
    update: (update) => 'saved' in update && listener(target.view(update.saved)),
  });
}

export function on(target: Target, type: string, listener: (event: never) => void): Subscription {
  checkFunction(listener, "on('paid', (event) => {})");
  return watch(target, {
    update: (update) =>
      'emitted' in update &&
      (type === '*' || type === update.emitted.type) &&
      listener(update.emitted as never),
  });
}

function watch(target: Target, watcher: Subscriber): Subscription {
  return { unsubscribe: target.context.host.subscriptions.watch(target.address, watcher) };
}

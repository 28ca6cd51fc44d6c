import { randomUUID } from 'node:crypto';
import type { EffectKey } from '../machine/saved.js';

/** What lets an effect that runs at least once take effect only once. */
export interface Delivery {
  /** The same on every attempt, and never used for anything else. */
  readonly idempotencyKey: string;
  /** Counts from 1. */
  readonly attempt: number;
}

const deliveries = new WeakMap<object, Delivery>();

/**
 * The delivery of the invoked actor or action that was given `self`. Outside a durable actor nothing
 * is retried, so each actor has a key of its own and stays at attempt 1.
 */
export function deliveryOf(self: object): Delivery {
  if (!deliveries.has(self)) deliveries.set(self, { idempotencyKey: randomUUID(), attempt: 1 });
  return deliveries.get(self)!;
}

export function setDelivery(
  self: object,
  treeId: string,
  { n, key = `${treeId}-${n}` }: { n: number; key?: EffectKey },
  attempt: number,
): void {
  deliveries.set(self, { idempotencyKey: key, attempt: Math.max(attempt, 1) });
}

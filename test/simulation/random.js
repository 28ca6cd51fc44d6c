import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';

let state = 0;

/** A Weyl sequence through a 32-bit mixer. */
function next() {
  let x = (state = (state + 0x9e3779b9) | 0);
  x = Math.imul(x ^ (x >>> 16), 0x21f0aaad);
  x = Math.imul(x ^ (x >>> 15), 0x735a2d97);
  return ((x ^ (x >>> 15)) >>> 0) / 2 ** 32;
}

export const below = (limit) => Math.floor(next() * limit);
export const chance = (probability) => next() < probability;
export const oneOf = (items) => items[below(items.length)];

/** At least one. */
export function someOf(items) {
  const sure = oneOf(items);
  return items.filter((item) => item === sure || chance(0.3));
}

export function shuffled(items) {
  const left = [...items];
  return items.map(() => left.splice(below(left.length), 1)[0]);
}

export function weighted(weights) {
  let rest = next() * Object.values(weights).reduce((sum, weight) => sum + weight);
  return Object.keys(weights).find((name) => (rest -= weights[name]) < 0);
}

/** The product's own chance follows the seed too: its jitter, and the ids that decide its leases. */
export function seedEverything(seed) {
  state = Math.imul(seed, 0x85ebca6b);
  Math.random = next;
  const hex = (digits) => Array.from({ length: digits }, () => below(16).toString(16)).join('');
  crypto.randomUUID = () => [8, 4, 4, 4, 12].map(hex).join('-');
  syncBuiltinESMExports();
}

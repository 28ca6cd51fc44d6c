import { classOf } from '../codec/built-ins.js';
import type { Program } from './chart.js';
import { hash } from './states.js';

const isPlain = (value: unknown) =>
  typeof value === 'object' && value !== null && ['Object', 'Array'].includes(classOf(value) ?? '');

/**
 * A hash of the source of every function in a machine and its children. It cannot see what those
 * call. Other values are passed over: a literal looks like a client or the name of a host, which
 * differ between replicas of the same code.
 */
export function codeHashOf({ charts }: Program, ...more: unknown[]): string {
  const found = new Set<unknown>(
    [...charts.values()].flatMap(({ machine }) => [machine.config, machine.implementations]),
  );
  const sources: string[] = [];
  for (const value of found) {
    if (typeof value === 'function') sources.push(String(value));
    else if (!isPlain(value)) continue;
    for (const part of Object.values(value as object)) found.add(part);
  }
  return hash(JSON.stringify([sources, more.map(String)]), 22);
}

import { classOf } from '../codec/built-ins.js';
import type { Program } from './chart.js';
import { hash } from './states.js';

const isPlain = (value: unknown) =>
  typeof value === 'object' && value !== null && ['Object', 'Array'].includes(classOf(value) ?? '');

/** What is under these is often worked out at start, such as a time or the name of the host. */
const dataKeys = ['context', 'input', 'meta'];

/**
 * A hash of the source of every function in a machine and its children, and of their literals. It
 * cannot see what those functions call. Instances are passed over, because a client or a pool
 * would differ from start to start.
 */
export function codeHashOf({ charts }: Program, ...more: unknown[]): string {
  const roots = [...charts.values()].flatMap(({ machine }) => [
    machine.config,
    machine.implementations,
  ]);
  const found = new Map<object, { isData: boolean }>(
    roots.map((root) => [root, { isData: false }]),
  );
  const parts: string[] = [];
  for (const [holder, { isData }] of found) {
    if (typeof holder === 'function') parts.push(String(holder));
    for (const [key, value] of Object.entries(holder) as [string, unknown][]) {
      const within = { isData: isData || dataKeys.includes(key) };
      if (typeof value === 'function' || isPlain(value)) {
        if (!found.has(value as object)) found.set(value as object, within);
      } else if (!within.isData && Object(value) !== value) parts.push(key, String(value));
    }
  }
  return hash(JSON.stringify([parts, more.map(String)]), 22);
}

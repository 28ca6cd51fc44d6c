import type { Effect } from './effect.js';

/*
 * What an effect sends at once must come before the next event, so its turn has to end with the step
 * that began it. That costs a commit for each such step, which is spared where an effect has no ref
 * to send through. Wherever that is in doubt, it is taken to have one.
 */

/** A function with no parameters, or whose first is a flat pattern such as `{ context, event: e }`. */
const head = /^(?:async\s*)?(?:function\s*)?[\w$]*\s*\(\s*(?:\)|\{([\w$\s,:]*)\})/;
const dataFields = ['context', 'event', 'input', 'signal'];

function readSource(source: string): boolean {
  const found = head.exec(source);
  if (!found || /\barguments\b|\[native code\]/.test(source)) return true;
  const body = source.slice(found[0].length).replaceAll(/\bdeliveryOf\)?\(\s*[\w$]+\s*\)/g, '');
  const names = new Set(body.split(/[^\w$]+/));
  return (found[1] ?? '').split(',').some((field) => {
    const [key = '', name = key] = field.split(':').map((part) => part.trim());
    return key !== '' && !dataFields.includes(key) && names.has(name);
  });
}

const verdicts = new WeakMap<object, boolean>();

function usesRefs(run: unknown): boolean {
  if (typeof run !== 'function') return true;
  if (!verdicts.has(run)) verdicts.set(run, readSource(String(run)));
  return verdicts.get(run)!;
}

const holdsRef = (text: string | undefined) => text?.[0] === 'd' && text.includes('"link"');

export function maySendAtOnce(effect: Extract<Effect, { kind: 'act' | 'start' }>): boolean {
  if (effect.kind === 'start')
    return !effect.isPromise || usesRefs(effect.logic.config) || holdsRef(effect.data);
  return usesRefs(effect.run) || [effect.context, effect.event, effect.params].some(holdsRef);
}

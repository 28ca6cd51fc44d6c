import type { AnyStateNode } from 'xstate';
import { builtInOf, type ActionFunction } from './internals.js';
import { markedAction } from './marks.js';
import type { InlineAction } from './saved.js';
import { actionsOf, hashOfSource, pathOf } from './states.js';

interface Entry {
  id: InlineAction;
  print: string;
  run: ActionFunction;
}

const count = (prints: string[], print: string) => prints.filter((it) => it === print).length;

/** XState's own event types end in the id of a state or an invoke, which a rename changes. */
function splitPlace(place: string): { state: string; part: string } {
  const [, state, part] = /^(.*?)\/(entry|exit|initial|after|always|on .*)$/s.exec(place)!;
  return { state: state!, part: part!.replace(/^(on xstate\.(?:snapshot|\w+\.\w+))\..*/s, '$1') };
}

/** Gives the inline actions of one machine names that can be stored, and finds them again. */
export class InlineActions {
  readonly #places = new Map<string, Entry[]>();
  readonly #entries = new Map<unknown, Entry>();

  constructor(states: Iterable<AnyStateNode>) {
    for (const state of states) {
      for (const { part, action } of actionsOf(state)) {
        if (typeof action !== 'function' || builtInOf(action) || markedAction(action)) continue;
        this.#add(`${pathOf(state)}/${part}`, action as ActionFunction);
      }
    }
    const prints = [...this.#entries.values()].map(({ print }) => print);
    for (const { id, print } of [...this.#places.values()].flat()) {
      id.unique = count(prints, print) === 1;
    }
  }

  #add(place: string, run: ActionFunction): void {
    const entries = this.#places.get(place) ?? [];
    const prints = entries[0]?.id.prints ?? [];
    const print = hashOfSource(run);
    const entry = { id: { place, prints, index: prints.length, unique: false }, print, run };
    prints.push(print);
    this.#places.set(place, [...entries, entry]);
    if (!this.#entries.has(run)) this.#entries.set(run, entry);
  }

  idOf(action: ActionFunction): InlineAction | undefined {
    return this.#entries.get(action)?.id;
  }

  /** The actions that stand as `old` did, but in another state. `before` and `now` are those states. */
  twinsOf(old: InlineAction): { id: InlineAction; before: string; now: string }[] {
    const { state: before, part } = splitPlace(old.place);
    return [...this.#places].flatMap(([place, entries]) => {
      const { state: now, part: partNow } = splitPlace(place);
      const id = entries[old.index]?.id;
      const isTwin = id && partNow === part && id.prints.join() === old.prints.join();
      return isTwin && now !== before ? [{ id, before, now }] : [];
    });
  }

  /** The action that `old` has become, unless it is gone or there is doubt about which it is. */
  find(old: InlineAction): ActionFunction | undefined {
    const print = old.prints[old.index]!;
    const here = this.#places.get(old.place) ?? [];

    // Closures from one factory have the same source, and only their order tells them apart.
    const twins = here.filter((entry) => entry.print === print);
    if (twins.length > 0) {
      if (twins.length !== count(old.prints, print)) return undefined;
      return twins[count(old.prints.slice(0, old.index), print)]?.run;
    }

    const moved = [...this.#entries.values()].find((it) => it.print === print && it.id.unique);
    if (moved && old.unique) return moved.run;

    // The action was edited, as when it is mended after failing, if as many actions are new here as have gone.
    const fresh = here.filter((entry) => !old.prints.includes(entry.print));
    const gone = [...old.prints.keys()].filter(
      (index) => !here.some((entry) => entry.print === old.prints[index]),
    );
    return fresh.length === gone.length ? fresh[gone.indexOf(old.index)]?.run : undefined;
  }
}

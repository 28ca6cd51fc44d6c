import { isThenable, quote, ServerConnError } from '#base';
import type { Act } from '../machine/effect.js';
import type { OutsideRefs } from '../machine/outside-refs.js';
import type { Encoded } from '../machine/saved.js';

/** An action has written to its copy of the context, where a live actor would have kept the change. */
export class ChangedContext extends ServerConnError {
  constructor(action: string) {
    super(
      'NOT_DURABLE',
      `The action ${quote(action)} changed its context, which is a copy, since actions run after their step has been stored. Make the change with \`assign\`, or work on a copy of your own.`,
      { outcome: 'failed' },
    );
  }
}

/** Finds out whether one run of an action has written to what a live actor would have shared with it. */
export class ContextWatch {
  readonly #copies: [copy: unknown, original: Encoded | undefined][] = [];

  constructor(
    private readonly action: Act,
    private readonly refs: OutsideRefs,
  ) {}

  /** `copy` was decoded from `original`. */
  add<T>(copy: T, original: Encoded | undefined): T {
    this.#copies.push([copy, original]);
    return copy;
  }

  during(run: () => unknown): unknown {
    // Later steps may change the tree's own context, so that is watched only until `run` returns.
    const { closesOver } = this.action;
    const before = closesOver === undefined ? undefined : this.refs.encodeWhole(closesOver);
    const result = run();
    this.#check(closesOver, before);
    const checkCopies = () =>
      this.#copies.forEach(([copy, original]) => this.#check(copy, original));
    return isThenable(result) ? result.then(checkCopies) : checkCopies();
  }

  #check(value: unknown, original: Encoded | undefined): void {
    const { refs } = this;
    if (original === undefined || refs.encodeWhole(value) === original) return;
    // A codec that encrypts gives equal values different text, so a field of that sort proves nothing.
    const [was, now] = [refs.decode(original), value].map(
      (it) => Object(it) as Record<string, unknown>,
    );
    const isStable = (part: unknown) => refs.encodeWhole(part) === refs.encodeWhole(part);
    const differs = (key: string) =>
      isStable(was![key]) && refs.encodeWhole(was![key]) !== refs.encodeWhole(now![key]);
    if (
      isStable(was)
        ? refs.encodeWhole(was) !== refs.encodeWhole(now)
        : Object.keys({ ...was, ...now }).some(differs)
    )
      throw new ChangedContext(this.action.name);
  }
}

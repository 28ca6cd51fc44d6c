type Test<Old, New> = (old: Old, current: New) => boolean;

/** Those that could be paired in more than one way. */
interface Doubt<Old, New> {
  before: Old[];
  now: New[];
}

/** Matches what an earlier deploy defined with what this one does. Each call pairs some of the rest. */
export class Pairing<Old, New> {
  readonly pairs = new Map<Old, New>();
  /** Those of this deploy that have no partner so far. */
  readonly added: New[];
  readonly #before: readonly Old[];

  constructor(before: readonly Old[], now: readonly New[]) {
    this.#before = before;
    this.added = [...now];
  }

  /** Those of the earlier deploy that have no partner so far. */
  get unpaired(): Old[] {
    return this.#before.filter((old) => !this.pairs.has(old));
  }

  /** Each test in turn gives an old one the first new one that passes. */
  inOrder(...tests: Test<Old, New>[]): void {
    for (const test of tests) {
      for (const old of this.#before) {
        const current = !this.pairs.has(old) && this.added.find((it) => test(old, it));
        if (current) this.#pair(old, current);
      }
    }
  }

  /** Of those that pass the test, pairs two if each scores higher with the other than with any rival. */
  byScore(test: Test<Old, New>, score: (old: Old, current: New) => number): void {
    for (;;) {
      const options = this.#options(test).map((it) => ({
        ...it,
        score: score(it.old, it.current),
      }));
      const clear = options.find((a) =>
        options.every(
          (b) => a === b || (a.old !== b.old && a.current !== b.current) || a.score > b.score,
        ),
      );
      if (!clear) return;
      this.#pair(clear.old, clear.current);
    }
  }

  /** Those that pass the test and are still not paired, if there are any. */
  doubt(test: Test<Old, New>): Doubt<Old, New> | undefined {
    const options = this.#options(test);
    if (options.length === 0) return undefined;
    return {
      before: [...new Set(options.map(({ old }) => old))],
      now: [...new Set(options.map(({ current }) => current))],
    };
  }

  #options(test: Test<Old, New>): { old: Old; current: New }[] {
    return this.unpaired.flatMap((old) =>
      this.added.filter((it) => test(old, it)).map((it) => ({ old, current: it })),
    );
  }

  #pair(old: Old, current: New): void {
    this.pairs.set(old, current);
    this.added.splice(this.added.indexOf(current), 1);
  }
}

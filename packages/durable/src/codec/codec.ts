import { atOnce, messageOf, quote, ServerConnError } from '#base';
import { reviveBuiltIn } from './built-ins.js';
import { readValue, writeJson, writeRich, type Reduced } from './format.js';
import { isKeptWhole, type StoredError } from './stored-error.js';
import { Survey, type Problem } from './survey.js';

/** Stores instances of one class of the user's. */
export interface ClassCodec<Value = unknown, Data = unknown> {
  test(value: unknown): boolean;
  /** Returns anything that can be stored, including other registered classes. */
  encode(value: Value): Data;
  decode(data: Data): Value;
}

/** Stores what has a meaning only within one actor's tree, such as actor refs. */
export interface Links {
  reduce(value: object): object | undefined;
  revive(link: object): unknown;
}

/** Turns values into text that Postgres can hold, and back, or refuses with the path at fault. */
export class Codec {
  readonly #classes: [name: string, codec: ClassCodec][];

  constructor(codecs: Record<string, ClassCodec> = {}) {
    this.#classes = Object.entries(codecs);
  }

  /** `what` names the value in a refusal, as in "the context". */
  encode(value: unknown, what: string, links?: Links): string {
    const survey = new Survey((part) => this.#reduce(part, links));
    let problem: Problem | undefined;
    try {
      problem = survey.visit(value);
      if (!problem) return write(value, survey);
    } catch (cause) {
      // A getter, or a codec of the user's.
      throw new ServerConnError('NOT_STORABLE', `Cannot store ${what}: ${messageOf(cause)}`, {
        cause,
      });
    }
    const culprit = problem.path.length > 0 ? quote(pathOf(problem)) : 'it';
    throw new ServerConnError(
      'NOT_STORABLE',
      `Cannot store ${what}: ${culprit} ${problem.reason}.`,
    );
  }

  /** Undefined unless the value would come back as it is. An error may be stored, and yet lose its class. */
  encodeWhole(value: unknown, links?: Links): string | undefined {
    const survey = new Survey((part) => this.#reduce(part, links));
    try {
      if (survey.visit(value)) return undefined;
      for (const [part, [kind, stored]] of survey.reduced ?? [])
        if (kind === 'error' && !isKeptWhole(part as Error, stored as StoredError))
          return undefined;
      return write(value, survey);
    } catch {
      return undefined;
    }
  }

  decode(text: string, links?: Links): unknown {
    return readValue(text, (reduced) => this.#revive(reduced, links));
  }

  #reduce(value: unknown, links: Links | undefined): Reduced | undefined {
    const link = typeof value === 'object' && links?.reduce(value as object);
    if (link) return ['link', link];
    for (const [name, codec] of this.#classes) {
      if (atOnce('A codec', codec.test(value)))
        return [`class:${name}`, atOnce('A codec', codec.encode(value))];
    }
    return undefined;
  }

  #revive(reduced: Reduced, links: Links | undefined): unknown {
    const [kind, payload] = reduced;
    if (kind === 'link' && links) return links.revive(payload as object);
    if (!kind.startsWith('class:')) return reviveBuiltIn(reduced);
    const name = kind.slice('class:'.length);
    const found = this.#classes.find(([known]) => known === name);
    if (found) return atOnce('A codec', found[1].decode(payload));
    throw new ServerConnError(
      'UNKNOWN_CODEC',
      `A stored value needs the codec ${quote(name)}. Put it back in the \`codecs\` option.`,
    );
  }
}

const write = (value: unknown, { isJson, reduced }: Survey) =>
  isJson ? writeJson(value) : writeRich(value, reduced);

const pathOf = ({ path }: Problem) =>
  path
    .toReversed()
    .map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`))
    .join('')
    .replace(/^\./, '');

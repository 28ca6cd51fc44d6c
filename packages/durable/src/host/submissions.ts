import { telemetry } from '#base';
import { UnstoredSends } from '../effects/unstored-sends.js';
import type { TreeInput } from '../machine/contract.js';
import { isAcknowledgement, isProgress, isSend, type SubmitOptions } from '../machine/effect.js';
import type { ActorAddress, Entry, NewEntry } from '../records.js';
import { entryFor, withTrace } from '../turn/entries.js';
import type { Environment } from './environment.js';

/** An entry from this process that is not yet stored. */
export interface Submission {
  entry: NewEntry;
  resolve(): void;
  reject(error: unknown): void;
}

const maxPerTurn = 1000;
const ignore = () => {};
const goesFirst = ({ entry }: Submission) => entry.seq !== undefined;

let lastFirstSeq = Number.MIN_SAFE_INTEGER;

/** A place below zero, and so ahead of the whole inbox. Between processes it goes by their clocks, with a random part to keep them apart. */
function firstSeq(now: number): number {
  const byClock =
    Number.MIN_SAFE_INTEGER + (now % 2 ** 42) * 1000 + Math.floor(Math.random() * 1000);
  return (lastFirstSeq = Math.max(lastFirstSeq + 1, byClock));
}

/** What callers and effects in this process have given one actor, until a turn has stored it. */
export class Submissions {
  /** The latest word on which actions have run. It covers all before it. */
  acknowledgement: Entry | undefined;
  /** How many have been added and how many are done with, which happens in order. Those that go first are in neither. */
  added = 0;
  settled = 0;
  /** What its effects have sent at once. */
  #firsts: Submission[] = [];
  #others: Submission[] = [];
  /** What has come through refs, which have no limit of their own. */
  #unstored: UnstoredSends | undefined;

  constructor(
    private readonly environment: Environment,
    private readonly address: ActorAddress,
  ) {}

  get isEmpty(): boolean {
    return this.#firsts.length + this.#others.length === 0;
  }

  add(submission: Submission): void {
    if (goesFirst(submission)) return void this.#firsts.push(submission);
    this.added++;
    this.#others.push(submission);
  }

  /** Adds what an effect has to tell its tree. Returns the refusal of a send, when too many wait. */
  addReport(input: TreeInput, { settled, first }: SubmitOptions = {}): Error | void {
    const { codec, cluster } = this.environment;
    const body = codec.encode(input, 'event');
    const entry = withTrace(
      entryFor(this.address, isProgress(input) ? 'progress' : 'input', body),
      telemetry()?.activeTraceparent(),
    );
    if (isAcknowledgement(input)) return void (this.acknowledgement = entry);
    const done = settled ?? (isSend(input) ? this.#count(body) : ignore);
    if (typeof done !== 'function') return done;
    const placed = first ? { ...entry, seq: firstSeq(cluster.clock.now()) } : entry;
    this.add({ entry: placed, resolve: done, reject: done });
  }

  /** Takes the next turn's. Each must be given to `settle` or to `putBack`. */
  take(): Submission[] {
    if (this.#firsts.length === 0) return this.#others.splice(0, maxPerTurn);
    const firsts = this.#firsts.splice(0, maxPerTurn);
    return firsts.concat(this.#others.splice(0, maxPerTurn - firsts.length));
  }

  putBack(submissions: Submission[]): void {
    if (submissions.length === 0) return;
    this.#firsts.unshift(...submissions.filter(goesFirst));
    this.#others.unshift(...submissions.filter((submission) => !goesFirst(submission)));
  }

  settle(submissions: Submission[], failure?: { error: unknown }): void {
    for (const submission of submissions) {
      if (!goesFirst(submission)) this.settled++;
      if (failure) submission.reject(failure.error);
      else submission.resolve();
    }
  }

  /** Returns what counts the send out again, or its refusal. The first of a run of refusals is announced. */
  #count(body: string): (() => void) | Error {
    const { limits, notify } = this.environment;
    const unstored = (this.#unstored ??= new UnstoredSends(
      limits.maxUnstoredBytes,
      'A send through the ref of a durable actor was refused',
      "Await the handle's send instead,",
    ));
    const announced = unstored.overflowed;
    try {
      unstored.overflowed = false;
      return unstored.add(body);
    } catch (error) {
      if (!announced) notify({ type: 'error', source: 'ref', ...this.address, error });
      return error as Error;
    }
  }
}

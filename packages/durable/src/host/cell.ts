import { deferred, telemetry, type Deferred } from '#protocol';
import { firstSeq } from '#store';
import {
  isAcknowledgement,
  isProgress,
  isSend,
  type EffectPort,
  type SubmitOptions,
} from '../effects/effect.js';
import { UnstoredSends } from '../effects/unstored-sends.js';
import type { ActorAddress, TreeInput } from '../tree/contract.js';
import { entryFor, goesFirst, withTrace } from './entries.js';
import type { Surroundings } from './surroundings.js';
import { TurnTaker, type Submission } from './turn-taker.js';

const maxSubmissionsPerTurn = 1000;
const ignore = () => {};

/** One actor in this process. It gathers what callers and effects give it, for one turn at a time. */
export class Cell {
  readonly address: ActorAddress;
  /** The scheduler's: it is waiting for a turn, or taking one. */
  scheduled = false;
  readonly #taker: TurnTaker;
  #submissions: Submission[] = [];
  /** What its effects have sent at once. These go ahead of the others, and are left out of the counts. */
  #firsts: Submission[] = [];
  /** Counts of submissions, which settle in order. Those in a turn are in no list here. */
  #submitted = 0;
  #settled = 0;
  #nextTurn: Deferred<void> | undefined;
  /** What has come through refs that have no limit of their own. */
  #unstored: UnstoredSends | undefined;

  constructor(
    readonly around: Surroundings,
    key: string,
  ) {
    this.address = { actor: around.type.name, key };
    this.#taker = new TurnTaker(around, this.address, Cell.#portTo(around, key), this);
  }

  /** User code may keep a ref for longer than its cell stays in memory, so the port looks it up. */
  static #portTo(around: Surroundings, key: string): EffectPort {
    return {
      submit: (input, options) => around.cell(key).#hear(input, options),
      enter: (work, run) => around.cell(key).#taker.supervision.enter(work, run),
      actionFailed(failure) {
        const cell = around.cell(key);
        cell.#taker.resident.actionFailed(failure);
        void cell.wake();
      },
    };
  }

  get runsEffects(): boolean {
    return this.#taker.resident.runner !== undefined;
  }

  get idle(): boolean {
    return (
      !this.scheduled &&
      !this.runsEffects &&
      !this.#taker.waiting &&
      !this.#taker.resident.port.results?.size
    );
  }

  get behindOnActions(): boolean {
    return this.#taker.resident.behindOnActions;
  }

  get stuckOn(): string | undefined {
    return this.#taker.stuckOn;
  }

  get sizeBytes(): number | undefined {
    return this.#taker.sizeBytes;
  }

  get wantsTurn(): boolean {
    if (this.#submissions.length + this.#firsts.length > 0 || this.#nextTurn) return true;
    return this.#taker.hasWork && this.around.seeksWork(this.address.key);
  }

  submit(submission: Submission): void {
    if (goesFirst(submission.entry)) this.#firsts.push(submission);
    else {
      this.#submitted++;
      this.#submissions.push(submission);
    }
    this.around.scheduler.schedule(this);
  }

  /** Resolves after a turn that began later than this call. */
  wake(reason?: 'inbox' | 'changed'): Promise<void> {
    if (reason) this.#taker.notice(reason);
    this.around.scheduler.schedule(this);
    return (this.#nextTurn ??= deferred()).promise;
  }

  /** Resolves once everything that has been submitted so far is stored. */
  async flushed(): Promise<void> {
    const submitted = this.#submitted;
    do await this.wake();
    while (this.#settled < submitted);
  }

  /** Resolves once its running promises and actions have ended, and that is stored. */
  async finishEffects(): Promise<void> {
    // Each result may start the next effect, and a machine may do so for ever.
    for (let round = 0; round < 5 && this.#taker.resident.runner; round++) {
      await this.#taker.resident.runner.drained();
      await this.flushed();
    }
  }

  /** Another process has the actor already. What finishes here by `deadline` is still reported to it. */
  async abandonEffects(deadline: (work: Promise<void>) => Promise<void>): Promise<void> {
    const { resident } = this.#taker;
    const { runner } = resident;
    if (!runner) return;
    resident.runner = undefined;
    resident.recovered = false;
    await deadline(runner.windDown());
    runner.stop();
  }

  willRunEffects(): void {
    this.around.scheduler.busy.set(this, true);
  }

  unload(): void {
    this.#taker.unload();
    this.around.scheduler.busy.set(this, false);
  }

  /** Never rejects. */
  async takeTurn(): Promise<void> {
    const woken = this.#nextTurn;
    this.#nextTurn = undefined;
    const firsts = this.#firsts.splice(0, maxSubmissionsPerTurn);
    const others = this.#submissions.splice(0, maxSubmissionsPerTurn - firsts.length);
    const offered = others.length;
    const left = await this.#taker.take(firsts.length > 0 ? firsts.concat(others) : others);
    if (firsts.length > 0)
      this.#firsts.unshift(...left.splice(0, left.filter(({ entry }) => goesFirst(entry)).length));
    this.#settled += offered - left.length;
    if (left.length > 0) this.#submissions.unshift(...left);
    this.around.scheduler.busy.set(this, this.runsEffects);
    this.around.scheduler.afterTurn(this);
    woken?.resolve();
  }

  #hear(input: TreeInput, { settled, first }: SubmitOptions = {}): Error | void {
    const body = this.around.type.environment.codec.encode(input, 'event');
    const entry = withTrace(
      entryFor(this.address, isProgress(input) ? 'progress' : 'input', body),
      telemetry()?.activeTraceparent(),
    );
    if (isAcknowledgement(input)) {
      this.#taker.acknowledgement = entry;
      return void this.wake();
    }
    const counted = settled ?? (isSend(input) ? this.#count(body) : ignore);
    if (typeof counted !== 'function') return counted;
    const seq = first ? firstSeq(this.around.type.environment.store.clock.now()) : undefined;
    this.submit({ entry: seq ? { ...entry, seq } : entry, resolve: counted, reject: counted });
  }

  /** Returns what counts the send out again, or its refusal. The first of a run of refusals is announced. */
  #count(body: string): (() => void) | Error {
    const { limits, notify } = this.around.type.environment;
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

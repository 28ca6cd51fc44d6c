import { ServerConnError } from '#protocol';
import { describeWork, type Probation, type Work } from '#store';
import type { ActorAddress } from '../tree/contract.js';
import type { ActorType } from './actor-type.js';
import type { Failure } from './faults.js';

/**
 * One actor's side of the search for work that kills its process. An actor with a death against it
 * does one thing at a time, and puts each on record first, so that the culprit can be named.
 */
export class Supervision {
  #probation: Probation | undefined;
  /** The effect that it began last, which takes the blame for a death between its steps. */
  #effect: Work | undefined;

  constructor(
    private readonly type: ActorType,
    private readonly address: ActorAddress,
  ) {}

  /** Undefined while nothing that it does is put on record. */
  get probation(): Probation | undefined {
    return this.#probation?.over ? undefined : this.#probation;
  }

  /** It must not run before other suspects have. */
  get waiting(): boolean {
    return this.probation?.admitted === false;
  }

  get isSuspect(): boolean {
    return (this.probation?.deaths ?? 0) > 0;
  }

  /** Before a turn that may run the user's code. `wake` is called at the end of any wait. */
  begin(wake: () => void): void {
    if (this.probation) return;
    const { environment, definition } = this.type;
    const place = { queue: this.address.actor, key: this.address.key };
    this.#probation = environment.store.suspects.probation(place, definition.code);
    this.#effect = undefined;
    if (this.waiting) void this.#probation!.ready.then(wake);
  }

  /** What holds the actor, once it has killed too many processes. */
  get verdict(): Failure | undefined {
    const work = this.waiting ? undefined : this.probation?.culprit;
    if (!work) return undefined;
    const message = `Its process kept dying or hanging while it ran ${describeWork(work)}, so that is not tried again until an operator resumes the actor or its machine changes.`;
    const error = new ServerConnError('KILLS_PROCESS', message, { outcome: 'unknown' });
    return { error, work, suspends: true, code: this.type.definition.code };
  }

  /** Calls into the user's code for an effect. */
  enter(work: Work, run: () => unknown): unknown {
    if (!this.#probation?.deaths) return this.type.environment.store.slices.run(run);
    const probation = this.#probation;
    const begin = () => probation.begin((this.#effect = work)).then(run);
    // Effects that run together would leave the blame with whichever began last.
    const overlaps =
      this.#effect &&
      this.#effect.n !== work.n &&
      !(work.kind === 'action' && this.#effect.kind === 'action');
    return overlaps ? probation.outlive().then(begin) : begin();
  }

  afterStep(): void {
    if (this.#effect && this.isSuspect) void this.probation!.begin(this.#effect);
  }
}

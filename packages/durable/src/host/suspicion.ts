import { ServerConnError } from '#base';
import { describeWork, type ActorAddress, type Work } from '../records.js';
import type { Cluster, Probation } from '../storage/cluster.js';
import type { Failure } from '../turn/faults.js';
import { includes, type Input } from '../turn/inputs.js';
import type { TurnResult } from '../turn/result.js';

/**
 * One actor's side of the search for work that kills its process. An actor with a death against it
 * does one thing at a time, and puts each on record first, so that the culprit can be named.
 */
export class Suspicion {
  #probation: Probation | undefined;
  /** The effect that it began last, which takes the blame for a death between its steps. */
  #effect: Work | undefined;
  /** The effects that have begun again, and so were running at a death. */
  #rerun: number[] = [];
  /** It has committed the step that was blamed. */
  #passed = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly address: ActorAddress,
    /** A hash of its machine's code. */
    private readonly code: string,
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
    const { suspects } = this.cluster;
    if (this.probation || !suspects.watching) return;
    const place = { queue: this.address.actor, key: this.address.key };
    this.#probation = suspects.probation(place, this.code);
    this.#effect = undefined;
    this.#passed = false;
    this.#rerun = [];
    if (this.waiting) void this.#probation!.ready.then(wake);
  }

  /** What holds the actor, once it has killed too many processes. */
  get verdict(): Failure | undefined {
    const work = this.waiting ? undefined : this.probation?.culprit;
    if (!work) return undefined;
    const message = `Its process kept dying or hanging while it ran ${describeWork(work)}, so that is not tried again until an operator resumes the actor or its machine changes.`;
    const error = new ServerConnError('KILLS_PROCESS', message, { outcome: 'unknown' });
    return { error, work, suspends: true, code: this.code };
  }

  /** Calls into the user's code for an effect. */
  enter(work: Work, run: () => unknown): unknown {
    if (!this.#probation?.deaths) return this.cluster.slices.run(run);
    const probation = this.#probation;
    const begin = () => probation.begin((this.#effect = work)).then(run);
    // Effects that run together would leave the blame with whichever began last.
    const overlaps =
      this.#effect &&
      this.#effect.n !== work.n &&
      !(work.kind === 'action' && this.#effect.kind === 'action');
    return overlaps ? probation.outlive().then(begin) : begin();
  }

  /** An actor that is never idle is cleared once it has got past all that it was doing at the last death. */
  committed({ taken, effects, failure, tree, row }: TurnResult, recovered: boolean): void {
    const { probation } = this;
    if (!probation?.deaths) return;
    for (const effect of effects)
      if ('attempt' in effect && effect.attempt > 1) this.#rerun.push(effect.n);
    this.#passed ||= !failure && reaches(taken, probation.blamed);
    const reruns = row.busy && (!recovered || this.#rerun.some((n) => tree?.isUnfinished(n)));
    if (this.#passed && !reruns) probation.clear();
    else if (this.#effect && effects.length === 0) void probation.begin(this.#effect);
  }
}

/** Whether these inputs get past the work, which is taken for granted of work that is no step. */
function reaches(taken: readonly Input[], work: Work | undefined): boolean {
  if (work?.kind === 'timer') return includes(taken, 'timer');
  if (work?.kind !== 'event') return work !== undefined;
  return taken.some((input) => input.kind === 'stored' && input.entry.seq >= work.seq!);
}

import type { Retry } from '#base';
import { EffectRunner } from '../effects/runner.js';
import type { ActionFailure, EffectPort } from '../machine/effect.js';
import type { ActorRow } from '../records.js';
import { includes } from '../turn/inputs.js';
import type { TurnResult } from '../turn/result.js';
import type { Environment } from './environment.js';

/** Starts and stops one actor's effects in this process, as its commits say. */
export class RunningEffects {
  /** Undefined while none run. */
  runner: EffectRunner | undefined;
  /** The runner has been given all of the tree's effects. Otherwise the next turn must recover them. */
  recovered = false;
  /** An action of a child machine has failed, which the next turn offers to an `onError`. */
  childFailure: ActionFailure | undefined;

  constructor(
    private readonly environment: Environment,
    private readonly retry: Retry,
    readonly port: EffectPort,
  ) {}

  /** `wasBusy` is the row's before the turn. Without `hasRoom`, the turn's effects are left to a later recovery. */
  committed(result: TurnResult, wasBusy: boolean, hasRoom: boolean): void {
    const { row, taken, failure } = result;
    this.recovered = hasRoom && (this.recovered || !wasBusy || includes(taken, 'recover'));
    this.#keepResults(result);
    if (this.childFailure && includes(taken, 'childFailed')) this.childFailure = undefined;
    const suspends = failure && (failure.suspends || row.hold === 'suspended');
    if (includes(taken, 'skip')) this.stop();
    else if (suspends || (row.fault && !row.fault.trying && !this.recovered)) this.#pause(row);
    else if (hasRoom) this.#run(result);
  }

  stop(): void {
    this.runner?.stop();
    this.runner = this.childFailure = undefined;
    this.recovered = false;
  }

  /** Another process has the actor already. What finishes here by `deadline` is still reported to it. */
  async abandon(deadline: (work: Promise<void>) => Promise<void>): Promise<void> {
    const { runner } = this;
    if (!runner) return;
    this.runner = undefined;
    this.recovered = false;
    await deadline(runner.windDown());
    runner.stop();
  }

  #run({ effects, trace, row }: TurnResult): void {
    const { cluster, limits } = this.environment;
    if (effects.length > 0 && !cluster.jobs.signal.aborted) {
      const { port, retry } = this;
      const { maxUnstoredBytes } = limits;
      this.runner ??= new EffectRunner({ port, retry, clock: cluster.clock, maxUnstoredBytes });
      if (trace) trace.runEffects(effects, this.runner);
      else this.runner.run(effects);
    }
    if (!row.busy && this.runner?.idle) this.stop();
  }

  /** Between the tries of a fault only callbacks go on, since the effect that is tried again may rely on them. */
  #pause({ fault }: ActorRow): void {
    if (fault?.n === undefined || fault.code !== undefined) return this.stop();
    this.runner?.keepOpenEnded(fault.n);
    this.childFailure = undefined;
    this.recovered = false;
    if (this.runner?.idle) this.stop();
  }

  /** Keeps the unstorable results that pending actions are to see, and lets go of those that the tree is done with. */
  #keepResults({ effects, tree, row }: TurnResult): void {
    const { port } = this;
    for (const effect of effects)
      if (effect.kind === 'act' && effect.result)
        (port.results ??= new Map()).set(effect.n, effect.result);
    for (const n of port.results?.keys() ?? [])
      if (!row.busy || tree?.isUnfinished(n) === false) port.results!.delete(n);
  }
}

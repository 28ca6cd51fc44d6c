import { ChurningMap, StatusError } from '#base';
import { asksAgain, failureAnswer, type Answer } from '#wire';
import { retryStorage, type Environment } from '../environment.js';
import { Recent } from '../primitives/recent.js';
import type { ClaimKey } from '../seams/claims.js';
import type { Run } from './runs.js';

export const idOf = ({ sender, route, idempotencyKey }: ClaimKey) =>
  `${route}\0${sender}\0${idempotencyKey}`;

/** Resolves with undefined where the request expired before its turn. */
type Handle = () => Promise<Answer | undefined>;

/** Runs each request once: a duplicate shares the run, or is given its answer again. */
export class Answers {
  readonly #running = new ChurningMap<string, Promise<Answer | undefined>>();
  readonly #finished: Recent<Answer>;
  readonly #limitReached: () => void;

  constructor(private readonly env: Environment) {
    const { replayCacheSize, replayTtlMs } = env.settings;
    this.#finished = new Recent(env.clock, replayCacheSize, replayTtlMs);
    const reached = `Requests are refused, since connection.replayCacheSize (${replayCacheSize}) are under way.`;
    this.#limitReached = env.limitWatch.add(() => (this.#full ? [reached] : []));
  }

  get #full(): boolean {
    return this.#running.size >= this.env.settings.replayCacheSize;
  }

  async once(
    run: Run,
    key: ClaimKey,
    claimed: boolean,
    handle: Handle,
  ): Promise<Answer | undefined> {
    const id = idOf(key);
    for (let shared = this.#running.get(id); shared; shared = this.#running.get(id)) {
      // If that run ends without an answer, this one takes its place.
      const answer = await run.wait(shared.catch(() => undefined));
      if (answer || run.hasExpired) return answer;
    }
    const finished = this.#finished.get(id);
    if (finished) return finished;
    if (this.#full) {
      this.#limitReached();
      const message = `${this.env.settings.replayCacheSize} requests are under way, the recipient's replayCacheSize.`;
      return failureAnswer(new StatusError('RESOURCE_EXHAUSTED', message));
    }
    const running = claimed ? this.#underClaim(run, key, handle) : handle();
    this.#running.set(id, running);
    try {
      const answer = await running;
      if (answer && !asksAgain(answer)) this.#finished.set(id, answer, answer.length);
      return answer;
    } finally {
      this.#running.delete(id);
    }
  }

  async #underClaim(run: Run, key: ClaimKey, handle: Handle): Promise<Answer | undefined> {
    const env = this.env;
    const finish = (answer: Answer | undefined) =>
      retryStorage(env, 'handler', () => env.claims.finish(key, answer));
    const wanted = () => !run.isCut && !run.hasExpired;
    const claiming = retryStorage(
      env,
      'handler',
      () => env.claims.claim(key, run.outerSignal),
      wanted,
    );
    let answer: Answer | undefined;
    try {
      const stored = await run.wait(claiming);
      if (stored) return stored;
    } catch {
      // The claim may yet be granted, to a run that has gone.
      claiming.then((stored) => (stored ? undefined : finish(undefined))).catch(() => {});
      run.throwIfCut();
      return undefined;
    }
    try {
      answer = await handle();
    } finally {
      await run.wait(finish(answer && asksAgain(answer) ? undefined : answer));
    }
    return answer;
  }
}

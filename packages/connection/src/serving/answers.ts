import { asksAgain, ChurningMap, failureAnswer, StatusError } from '#protocol';
import type { Answer, ClaimKey } from '#protocol';
import { persist, type Environment } from '../environment.js';
import { Recent } from '../primitives/recent.js';
import type { Job } from './jobs.js';

export const idOf = ({ sender, route, idempotencyKey }: ClaimKey) =>
  `${route}\0${sender}\0${idempotencyKey}`;

/** Resolves with undefined where the request expired before its turn. */
type Run = () => Promise<Answer | undefined>;

/** Runs each request once: a duplicate shares the run, or is given its answer again. */
export class Answers {
  readonly #env: Environment;
  readonly #running = new ChurningMap<string, Promise<Answer | undefined>>();
  readonly #finished: Recent<Answer>;
  readonly #limitReached: () => void;

  constructor(env: Environment) {
    this.#env = env;
    const { replayCacheSize, replayTtlMs } = env.settings;
    this.#finished = new Recent(env.clock, replayCacheSize, replayTtlMs);
    const reached = `Requests are refused, since connection.replayCacheSize (${replayCacheSize}) are under way.`;
    this.#limitReached = env.limitWatch.add(() => (this.#full ? [reached] : []));
  }

  get #full(): boolean {
    return this.#running.size >= this.#env.settings.replayCacheSize;
  }

  async once(job: Job, key: ClaimKey, claimed: boolean, run: Run): Promise<Answer | undefined> {
    const id = idOf(key);
    for (let shared = this.#running.get(id); shared; shared = this.#running.get(id)) {
      // If that run ends without an answer, this one takes its place.
      const answer = await job.wait(shared.catch(() => undefined));
      if (answer || job.hasExpired) return answer;
    }
    const finished = this.#finished.get(id);
    if (finished) return finished;
    if (this.#full) {
      this.#limitReached();
      const message = `${this.#env.settings.replayCacheSize} requests are under way, the recipient's replayCacheSize.`;
      return failureAnswer(new StatusError('RESOURCE_EXHAUSTED', message));
    }
    const running = claimed ? this.#underClaim(job, key, run) : run();
    this.#running.set(id, running);
    try {
      const answer = await running;
      if (answer && !asksAgain(answer)) this.#finished.set(id, answer, answer.length);
      return answer;
    } finally {
      this.#running.delete(id);
    }
  }

  async #underClaim(job: Job, key: ClaimKey, run: Run): Promise<Answer | undefined> {
    const env = this.#env;
    const finish = (answer: Answer | undefined) =>
      persist(env, 'handler', () => env.claims.finish(key, answer));
    const wanted = () => !job.isCut && !job.hasExpired;
    const claiming = persist(env, 'handler', () => env.claims.claim(key, job.outerSignal), wanted);
    let answer: Answer | undefined;
    try {
      const stored = await job.wait(claiming);
      if (stored) return stored;
    } catch {
      // The claim may yet be granted, to a job that has gone.
      claiming.then((stored) => (stored ? undefined : finish(undefined))).catch(() => {});
      job.throwIfCut();
      return undefined;
    }
    try {
      answer = await run();
    } finally {
      await job.wait(finish(answer && asksAgain(answer) ? undefined : answer));
    }
    return answer;
  }
}

import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Session } from '../database/database.js';
import type { Sql } from '../database/sql.js';
import type { Hint, Hints } from '../hints.js';
import type { Membership } from '../members/membership.js';
import type { Jobs } from '../work/jobs.js';
import { sizeOf } from './batch.js';
import type { Changes } from './changes.js';
import { Committer, type Commit, type Unit } from './committer.js';
import { Overlap } from './overlap.js';

const maxBatchBytes = 8 * 1024 * 1024;

/**
 * Group commit. Whatever became ready during one commit goes into the next, in order, in one round
 * trip. Each unit lands exactly once or is rejected, through any outage.
 */
export class Writer {
  /** Told how many entries each commit has added to the inbox. */
  onAppended = (_entries: number) => {};
  #queue: Unit[] = [];
  #tasks: (() => Promise<void>)[] = [];
  /** Resolves when there is nothing left to commit. Undefined if that is so already. */
  whenIdle: Promise<void> | undefined;
  /** The commit whose answer is awaited, while another may be sent behind it. */
  #leader: Commit | undefined;
  /** Sent before the answer to the commit ahead of it, so that Postgres does not wait for us. */
  #follower: Commit | undefined;
  #aboutToFollow = false;
  readonly #overlap: Overlap;
  readonly #committer: Committer;

  constructor(
    sql: Sql,
    private readonly membership: Membership,
    private readonly jobs: Jobs,
    private readonly hints: Hints,
    /** Whether this process is the one that acts on a hint, so that no other needs to hear it. */
    isLocal: (hint: Hint) => boolean,
  ) {
    this.#overlap = new Overlap(jobs.clock, membership);
    this.#committer = new Committer(sql, membership, jobs, {
      isLocal,
      landed: (commit) => this.#landed(commit),
      missed: async () => {
        await this.#recallFollower();
        // The heartbeat borrows this connection, and must go on however long a commit is tried.
        await this.#lend();
      },
    });
  }

  /** Why commits, or other work on the database, cannot go on. It is a sentence, with Postgres's reason. */
  get stall(): string | undefined {
    return this.jobs.stalls.cause;
  }

  commit(changes: Changes, epoch?: number): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ changes, epoch, resolve, reject });
      this.whenIdle ??= this.#drain();
      this.#followSoon();
    });
  }

  /** Lends the writer's connection between two commits. */
  borrow<T>(task: (session: Session) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#tasks.push(() => this.membership.withSession(task).then(resolve, reject));
      this.whenIdle ??= this.#drain();
    });
  }

  async #drain(): Promise<void> {
    await Promise.resolve();
    while (this.#follower || this.#queue.length > 0 || this.#tasks.length > 0) {
      if (!this.#follower && this.#tasks.length > 0) await this.#lend();
      const commit = this.#follower ?? (await this.#committer.send(this.#take(this.#groupSize)));
      this.#follower = undefined;
      if (commit) await this.#lead(commit);
      // Those who waited for this commit add their next changes first.
      if (!this.#follower) await yieldToEventLoop();
    }
    this.whenIdle = undefined;
  }

  async #lend(): Promise<void> {
    for (const task of this.#tasks.splice(0)) await task();
  }

  async #lead(commit: Commit): Promise<void> {
    this.#leader = commit;
    this.#followSoon();
    await this.#overlap.timeCommit(commit.answer, commit.units.length);
    this.#leader = undefined;
    await this.#committer.settle(commit);
  }

  get #groupSize(): number {
    const waiting = this.#queue.length;
    return this.#overlap.isFaster(waiting) ? Math.ceil(waiting / 2) : waiting;
  }

  #take(most: number): Unit[] {
    let bytes = 0;
    const last = this.#queue.findIndex(
      ({ changes }, index) => index + 1 >= most || (bytes += sizeOf(changes)) > maxBatchBytes,
    );
    return this.#queue.splice(0, last + 1);
  }

  /** Whether to send a second commit now. Not for a few units, nor while a task waits to borrow the connection. */
  get #shouldFollow(): boolean {
    if (!this.#leader || this.#follower || this.#tasks.length > 0) return false;
    // Sent on a connection that has been given up, the waiting units would needlessly end in doubt.
    if (!this.membership.isCurrent(this.#leader.session)) return false;
    const [ahead, waiting] = [this.#leader.units.length, this.#queue.length];
    return waiting >= ahead / 2 && this.#overlap.isFaster(ahead + waiting);
  }

  /** Sends the follower in a microtask, by when the running code has added all its units. */
  #followSoon(): void {
    if (this.#aboutToFollow || !this.#shouldFollow) return;
    this.#aboutToFollow = true;
    queueMicrotask(() => {
      this.#aboutToFollow = false;
      if (!this.#shouldFollow) return;
      this.#follower = this.#committer.follow(this.#leader!, this.#take(this.#queue.length));
    });
  }

  /** Puts the follower's units back in the queue, since it cannot land once the commit ahead of it has failed. */
  async #recallFollower(): Promise<void> {
    const follower = this.#follower;
    if (!follower) return;
    this.#follower = undefined;
    await follower.answer;
    this.#queue = [...follower.units, ...this.#queue];
  }

  #landed({ units, batch, hints }: Commit): void {
    this.onAppended(batch.count('appended') + batch.count('delayed'));
    for (const [topic, key] of hints) this.hints.announce(topic, key);
    for (const unit of units) unit.resolve();
    this.#overlap.timeWork(units.length);
  }
}

import { deferred, waitAtMost } from '#protocol';
import {
  busyKeys,
  dueKeys,
  nextDelayedAt,
  nextDueAt,
  releaseDelayed,
  resumeSuspended,
  shardCount,
  shardOf,
  topics,
  waitingKeys,
  type Alarm,
  type Job,
  type Offer,
  type Resource,
  type Share,
  type Store,
} from '#store';
import type { ActorType } from './actor-type.js';
import { Cell } from './cell.js';
import type { Feed } from './feed.js';
import type { Scheduler } from './scheduler.js';
import type { Surroundings } from './surroundings.js';
import { Visits } from './visits.js';

/** Callers who keep the process busy slow the search for waiting events, but never stop it. */
const longestScanPauseMs = 1000;

/** This process's share of one type of actor: it holds the cells, and finds them work. */
export class Hosting implements Surroundings, Resource {
  readonly name: string;
  readonly shards = shardCount;
  readonly #store: Store;
  readonly #cells = new Map<string, Cell>();
  readonly #cellsByShard = Array.from({ length: shardCount }, () => new Set<Cell>());
  readonly #owned = new Set<number>();
  readonly #leaving = new Set<number>();
  /** Newly granted, with their suspended actors still to resume. */
  readonly #arriving = new Set<number>();
  readonly #scans: Record<'arrivals' | 'inbox' | 'effects' | 'delayed' | Alarm, Job>;
  readonly #visits: Visits;

  constructor(
    readonly type: ActorType,
    readonly scheduler: Scheduler,
    readonly feed: Feed,
  ) {
    const { name } = type;
    this.name = name;
    const { jobs, hints } = (this.#store = type.environment.store);
    const scan = (what: string, work: () => Promise<void>) =>
      jobs.create(`${what} of ${name}`, async () => {
        if (this.#searching) await work();
      });
    this.#scans = {
      arrivals: scan('arrivals', () => this.#welcome()),
      inbox: scan('inbox', () => this.#scanInbox()),
      effects: scan('effects', () => this.#scanEffects()),
      timers: scan('timers', () => this.#ring('timers')),
      retries: scan('retries', () => this.#ring('retries')),
      delayed: scan('delayed sends', () => this.#releaseDelayed()),
    };
    this.#visits = new Visits(this);
    hints.on(name, (key) =>
      key === undefined ? this.#scans.inbox.trigger() : void this.#wakeForInbox(key),
    );
    hints.on(topics.delayed(name), () => this.#scans.delayed.trigger());
    hints.on(topics.control(name), (key) => {
      if (key === undefined) this.#scanAll();
      else if (this.owns(key)) void this.cell(key).wake('changed');
    });
  }

  cell(key: string): Cell {
    let cell = this.#cells.get(key);
    if (cell) return cell;
    this.#cells.set(key, (cell = new Cell(this, key)));
    this.#cellsByShard[shardOf(key)]!.add(cell);
    return cell;
  }

  forget(cell: Cell): void {
    const { key } = cell.address;
    if (this.#cellsByShard[shardOf(key)]!.delete(cell)) this.#cells.delete(key);
  }

  async borrow(key: string, use: (cell: Cell) => Promise<void>): Promise<void> {
    const wasLoaded = this.#cells.has(key);
    const cell = this.cell(key);
    await Promise.all([use(cell), cell.flushed()]);
    if (!wasLoaded && cell.idle) this.scheduler.evict(cell);
  }

  searchedShards(): number[] {
    return this.#searching ? [...this.#owned].filter((shard) => !this.#arriving.has(shard)) : [];
  }

  owns(key: string): boolean {
    return this.#owned.size === shardCount || this.#owned.has(shardOf(key));
  }

  /** A stopping process works on only where another is waiting for its shard. */
  seeksWork(key: string): boolean {
    if (!this.scheduler.draining) return this.owns(key);
    return this.owns(key) && this.#leaving.has(shardOf(key));
  }

  admitsEffects(key: string): boolean {
    if (this.#leaving.size > 0 && this.#leaving.has(shardOf(key))) return false;
    return this.#hasRoomForEffects;
  }

  async welcomed(): Promise<void> {
    await this.#scans.arrivals.settled();
    await this.type.deployed.refresh.settled();
  }

  wakeAt(alarm: Alarm, time: number): void {
    this.#scans[alarm].triggerAt(time);
  }

  offer(): Offer {
    const { version, n, code } = this.type.deployed;
    return { rank: version, order: n, fingerprint: code };
  }

  membersChanged(): void {
    this.type.deployed.membersChanged();
    this.#visits.carryOn();
  }

  granted(shards: number[]): void {
    for (const shard of shards) {
      this.#owned.add(shard);
      this.#arriving.add(shard);
    }
    this.#scans.arrivals.trigger();
    this.type.deployed.refresh.trigger();
  }

  async revoked(shard: number, lost: boolean): Promise<void> {
    const inShard = (key: string) => shardOf(key) === shard;
    const cells = this.#cellsByShard[shard]!;
    this.#leaving.add(shard);
    const handover = (work: Promise<unknown>) => this.#store.leases.handover(work);
    const busy = [...cells].filter((cell) => this.scheduler.busy.of(this).has(cell));
    const { slices } = this.#store;
    const finish = () => Promise.all(busy.map((cell) => cell.finishEffects()));
    if (!lost && busy.length > 0) await handover(Promise.resolve(slices.run(finish)));
    this.#owned.delete(shard);
    if (lost && busy.length > 0)
      await Promise.all(busy.map((cell) => cell.abandonEffects(handover)));
    await slices.run(() => {
      for (const cell of cells) if (cell.idle) this.scheduler.drop(cell);
    });
    // A turn of a cell that is no longer ours unloads it.
    const turns = [...cells].map((cell) => cell.wake());
    await Promise.all([this.feed.rewatch(this.name, inShard), ...turns]);
    this.#leaving.delete(shard);
  }

  async flush(): Promise<void> {
    await Promise.all(
      [...this.#cells.values()].filter((cell) => cell.scheduled).map((cell) => cell.flushed()),
    );
  }

  /** What holds up its actors in this process, and shows nowhere in their rows. */
  problems(): string[] {
    const cells = [...this.#cells.values()];
    const some = (found: Cell[]) =>
      `${this.type.describe(found[0]!.address.key)}${found.length > 1 ? ` and ${found.length - 1} more` : ''}`;
    const behind = cells.filter((cell) => cell.behindOnActions);
    const stuck = cells.filter((cell) => cell.stuckOn !== undefined);
    return [
      behind.length > 0 && `The events of ${some(behind)} wait, at the limit of pending actions.`,
      stuck.length > 0 && `No turn of ${some(stuck)} can be stored: ${stuck[0]!.stuckOn}`,
      this.#visits.waiting &&
        `A deploy does not reach the parked actors of ${this.name} until the processes with other code have stopped.`,
    ].filter((problem) => problem !== false);
  }

  unloadAll(): void {
    this.#owned.clear();
    for (const cell of this.#cells.values()) cell.unload();
  }

  get #searching(): boolean {
    return this.#owned.size > 0 && !this.scheduler.draining && !this.#store.jobs.signal.aborted;
  }

  /** If not, it looks for effects again once there is. */
  get #hasRoomForEffects(): boolean {
    return this.scheduler.hasRoomForEffects(this, this.#lookForEffects);
  }

  get #share(): Share {
    return { actor: this.name, shards: [...this.#owned] };
  }

  readonly #lookAtInbox = () => this.#scans.inbox.trigger();
  readonly #lookForEffects = () => {
    this.#scans.effects.trigger();
    this.#scans.retries.trigger();
  };

  #scanAll(): void {
    const { inbox, effects, timers, retries, delayed } = this.#scans;
    for (const scan of [inbox, effects, timers, retries, delayed]) scan.trigger();
  }

  async #welcome(): Promise<void> {
    const shards = [...this.#arriving];
    if (shards.length > 0) {
      await resumeSuspended(this.#store.sql, { ...this.#share, shards }, this.type.deployed);
      await this.#visits.takeOver(shards);
    }
    for (const shard of shards) this.#arriving.delete(shard);
    this.#visits.carryOn();
    this.#scanAll();
  }

  async #wakeForInbox(key: string): Promise<void> {
    if (!this.owns(key)) return;
    if (this.#cells.has(key) || this.scheduler.hasRoom(this.#lookAtInbox))
      await this.cell(key).wake('inbox');
    // Actors with long backlogs may never leave room.
    else this.#scans.inbox.triggerAt(this.#store.clock.now() + longestScanPauseMs);
  }

  /** It waits for room where it is. Beginning again would starve the last keys, and spin on blocked ones. */
  async #scanInbox(): Promise<void> {
    const { sql, clock, jobs } = this.#store;
    for await (const keys of waitingKeys(sql, this.name)) {
      const room = deferred();
      if (!this.scheduler.hasRoom(room.resolve))
        await waitAtMost(clock, longestScanPauseMs, room.promise, jobs.signal);
      if (!this.#searching) return;
      await this.#wakeAll(keys, 'inbox');
    }
  }

  async #scanEffects(): Promise<void> {
    for await (const keys of busyKeys(this.#store.sql, this.#share)) {
      if (!this.#searching || !this.#hasRoomForEffects) return;
      await this.#wakeAll(keys.filter((key) => !this.#cells.get(key)?.runsEffects));
    }
  }

  async #ring(alarm: Alarm): Promise<void> {
    const { sql, clock } = this.#store;
    const now = Math.floor(clock.now());
    for await (const due of dueKeys(sql, alarm, this.#share, now)) {
      if (!this.#searching) return;
      const [ready, needRoom]: [string[], string[]] = [[], []];
      for (const { key, startsEffect } of due)
        (startsEffect && !this.#cells.get(key)?.runsEffects ? needRoom : ready).push(key);
      // An operator may have brought a retry forward.
      await this.#wakeAll(ready, alarm === 'retries' ? 'changed' : undefined);
      while (needRoom.length > 0 && this.#searching && this.#hasRoomForEffects)
        await this.#wakeAll(needRoom.splice(0, this.scheduler.busy.free), 'changed');
    }
    const next = await nextDueAt(sql, alarm, this.#share, now);
    if (next !== undefined) this.wakeAt(alarm, next);
  }

  async #releaseDelayed(): Promise<void> {
    const { sql, clock, hints } = this.#store;
    const next = await nextDelayedAt(sql, this.#share);
    if (next === undefined) return;
    if (next <= clock.now()) {
      const keys = await releaseDelayed(sql, this.#share, Math.floor(clock.now())).catch(
        (error: unknown) => {
          // They may have been moved all the same.
          this.#lookAtInbox();
          throw error;
        },
      );
      for (const key of new Set(keys)) hints.announce(this.name, key);
      this.#scans.delayed.trigger();
    } else {
      this.#scans.delayed.triggerAt(next);
    }
  }

  async #wakeAll(keys: string[], reason?: 'inbox' | 'changed'): Promise<void> {
    await Promise.all(
      keys.filter((key) => this.owns(key)).map((key) => this.cell(key).wake(reason)),
    );
  }
}

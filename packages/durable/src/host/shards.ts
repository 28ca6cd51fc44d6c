import { deferred, waitAtMost } from '#base';
import type { Offer } from '../records.js';
import type { ActorStorage, Alarm, Share } from '../storage/actor-storage.js';
import type { Cluster, Job, Resource } from '../storage/cluster.js';
import { shardCount, shardOf } from '../storage/shard-of.js';
import type { ActorType } from '../turn/actor-type.js';
import { Actor, type ActorOwner } from './actor.js';
import type { Environment } from './environment.js';
import type { Scheduler } from './scheduler.js';
import type { Subscriptions } from './subscriptions.js';
import { Visits } from './visits.js';

/** Callers who keep the process busy slow the search for waiting events, but never stop it. */
const longestScanPauseMs = 1000;

/** This process's shards of one type of actor: it holds their actors in memory, and finds them work. */
export class Shards implements ActorOwner, Resource {
  readonly name: string;
  readonly shards = shardCount;
  readonly #storage: ActorStorage;
  readonly #cluster: Cluster;
  readonly #actors = new Map<string, Actor>();
  readonly #actorsByShard = Array.from({ length: shardCount }, () => new Set<Actor>());
  readonly #owned = new Set<number>();
  readonly #leaving = new Set<number>();
  /** Newly granted, with their suspended actors still to resume. */
  readonly #arriving = new Set<number>();
  readonly #scans: Record<'arrivals' | 'inbox' | 'effects' | 'delayed' | Alarm, Job>;
  readonly #readDeployments: Job;
  readonly #visits: Visits;

  constructor(
    readonly type: ActorType,
    readonly environment: Environment,
    readonly scheduler: Scheduler<Actor>,
    readonly subscriptions: Subscriptions,
  ) {
    const { name, deployments } = type;
    const { storage, cluster, deploys } = environment;
    this.name = name;
    this.#storage = storage;
    this.#cluster = cluster;
    const scan = (what: string, work: () => Promise<void>) =>
      cluster.jobs.create(`${what} of ${name}`, async () => {
        if (this.#searching) await work();
      });
    this.#scans = {
      arrivals: scan('arrivals', () => this.#prepareArrivals()),
      inbox: scan('inbox', () => this.#scanInbox()),
      effects: scan('effects', () => this.#scanEffects()),
      timers: scan('timers', () => this.#scanDue('timers')),
      retries: scan('retries', () => this.#scanDue('retries')),
      delayed: scan('delayed sends', () => this.#releaseDelayed()),
    };
    deployments.liveOffers = () =>
      cluster.roster.members.flatMap(({ offers }) =>
        Object.hasOwn(offers, name) ? offers[name]! : [],
      );
    let hasReadFormer = false;
    this.#readDeployments = cluster.jobs.create(`deployments of ${name}`, async () => {
      const newer = await deploys.readNewer(deployments);
      const older = await deploys.read(name, deployments.olderAlive);
      // No deployment is ever recorded before this one, so those are read once.
      if (!hasReadFormer) deployments.learnFormer(await deploys.readFormer(deployments));
      hasReadFormer = true;
      deployments.learn(newer, older);
    });
    this.#visits = new Visits(this);
    storage.watch(name, {
      inbox: (key) =>
        key === undefined ? this.#scans.inbox.trigger() : void this.#wakeForInbox(key),
      row: (key) => (key === undefined ? this.#scanAll() : void this.#wakeAll([key], 'row')),
      delayed: () => this.#scans.delayed.trigger(),
    });
  }

  /** This process needs no updates from itself, though it may have asked for them before it hosted. */
  readonly hasLeft = (watcher: string, since: number) =>
    watcher === this.#cluster.membership.id || this.#cluster.roster.isGone(watcher, since);

  actor(key: string): Actor {
    let actor = this.#actors.get(key);
    if (actor) return actor;
    this.#actors.set(key, (actor = new Actor(this, key)));
    this.#actorsByShard[shardOf(key)]!.add(actor);
    return actor;
  }

  forget(actor: Actor): void {
    const { key } = actor.address;
    if (this.#actorsByShard[shardOf(key)]!.delete(actor)) this.#actors.delete(key);
  }

  async borrow(key: string, use: (actor: Actor) => Promise<void>): Promise<void> {
    const wasLoaded = this.#actors.has(key);
    const actor = this.actor(key);
    await Promise.all([use(actor), actor.flushed()]);
    if (!wasLoaded && actor.canLeave) this.scheduler.evict(actor);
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

  async prepared(): Promise<void> {
    await this.#scans.arrivals.settled();
    await this.#readDeployments.settled();
  }

  readDeploymentsAgain(): void {
    this.#readDeployments.trigger();
  }

  wakeAt(alarm: Alarm, time: number): void {
    this.#scans[alarm].triggerAt(time);
  }

  offer(): Offer {
    const { version, n, code } = this.type.deployments;
    return { rank: version, order: n, fingerprint: code };
  }

  membersChanged(): void {
    if (this.type.deployments.isBehind) this.#readDeployments.trigger();
    this.#visits.carryOn();
  }

  granted(shards: number[]): void {
    for (const shard of shards) {
      this.#owned.add(shard);
      this.#arriving.add(shard);
    }
    this.#scans.arrivals.trigger();
    this.#readDeployments.trigger();
  }

  async revoked(shard: number, lost: boolean): Promise<void> {
    const inShard = (key: string) => shardOf(key) === shard;
    const actors = this.#actorsByShard[shard]!;
    this.#leaving.add(shard);
    const handover = (work: Promise<unknown>) => this.#cluster.leases.handover(work);
    const busy = [...actors].filter((actor) => this.scheduler.busy.has(actor));
    const { slices } = this.#cluster;
    const finish = () => Promise.all(busy.map((actor) => actor.finishEffects()));
    if (!lost && busy.length > 0) await handover(Promise.resolve(slices.run(finish)));
    this.#owned.delete(shard);
    if (lost && busy.length > 0)
      await Promise.all(busy.map((actor) => actor.effects.abandon(handover)));
    await slices.run(() => {
      for (const actor of [...actors].filter(({ canLeave }) => canLeave)) {
        actor.unload();
        this.scheduler.evict(actor);
      }
    });
    // A turn of an actor that is no longer ours unloads it.
    const turns = [...actors].map((actor) => actor.wake());
    await Promise.all([this.subscriptions.rewatch(this.name, inShard), ...turns]);
    this.#leaving.delete(shard);
  }

  async flush(): Promise<void> {
    await Promise.all(
      [...this.#actors.values()]
        .filter((actor) => actor.phase !== 'idle')
        .map((actor) => actor.flushed()),
    );
  }

  /** What holds up its actors in this process, and shows nowhere in their rows. */
  problems(): string[] {
    const actors = [...this.#actors.values()];
    const some = (found: Actor[]) =>
      `${this.type.describe(found[0]!.address.key)}${found.length > 1 ? ` and ${found.length - 1} more` : ''}`;
    const behind = actors.filter((actor) => actor.behindOnActions);
    const stuck = actors.filter((actor) => actor.stuckOn !== undefined);
    return [
      behind.length > 0 && `The events of ${some(behind)} wait, at the limit of pending actions.`,
      stuck.length > 0 && `No turn of ${some(stuck)} can be stored: ${stuck[0]!.stuckOn}`,
      this.#visits.waiting &&
        `A deploy does not reach the parked actors of ${this.name} until the processes with other code have stopped.`,
    ].filter((problem) => problem !== false);
  }

  unloadAll(): void {
    this.#owned.clear();
    for (const actor of this.#actors.values()) actor.unload();
  }

  get #searching(): boolean {
    return this.#owned.size > 0 && !this.scheduler.draining && !this.#cluster.jobs.signal.aborted;
  }

  /** If not, it looks for effects again once there is. */
  get #hasRoomForEffects(): boolean {
    return this.scheduler.hasRoomForEffects(this.name, this.#lookForEffects);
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

  async #prepareArrivals(): Promise<void> {
    const shards = [...this.#arriving];
    if (shards.length > 0) {
      await this.#storage.resumeSuspended({ ...this.#share, shards }, this.type.deployments);
      await this.#visits.takeOver(shards);
    }
    for (const shard of shards) this.#arriving.delete(shard);
    this.#visits.carryOn();
    this.#scanAll();
  }

  async #wakeForInbox(key: string): Promise<void> {
    if (!this.owns(key)) return;
    if (this.#actors.has(key) || this.scheduler.hasRoom(this.#lookAtInbox))
      await this.actor(key).wake('inbox');
    // Actors with long backlogs may never leave room.
    else this.#scans.inbox.triggerAt(this.#cluster.clock.now() + longestScanPauseMs);
  }

  /** It waits for room where it is. Beginning again would starve the last keys, and spin on blocked ones. */
  async #scanInbox(): Promise<void> {
    const { clock, jobs } = this.#cluster;
    for await (const keys of this.#storage.keysWithInbox(this.name)) {
      const room = deferred();
      if (!this.scheduler.hasRoom(room.resolve))
        await waitAtMost(clock, longestScanPauseMs, room.promise, jobs.signal);
      if (!this.#searching) return;
      await this.#wakeAll(keys, 'inbox');
    }
  }

  async #scanEffects(): Promise<void> {
    for await (const keys of this.#storage.keysWithEffects(this.#share)) {
      if (!this.#searching || !this.#hasRoomForEffects) return;
      await this.#wakeAll(keys.filter((key) => !this.#actors.get(key)?.effects.runner));
    }
  }

  async #scanDue(alarm: Alarm): Promise<void> {
    const now = this.#cluster.clock.now();
    for await (const due of this.#storage.keysDue(alarm, this.#share, now)) {
      if (!this.#searching) return;
      const [ready, needRoom]: [string[], string[]] = [[], []];
      for (const { key, startsEffect } of due)
        (startsEffect && !this.#actors.get(key)?.effects.runner ? needRoom : ready).push(key);
      // An operator may have brought a retry forward.
      await this.#wakeAll(ready, alarm === 'retries' ? 'row' : undefined);
      while (needRoom.length > 0 && this.#searching && this.#hasRoomForEffects)
        await this.#wakeAll(needRoom.splice(0, this.scheduler.busy.free), 'row');
    }
    const next = await this.#storage.nextDueAt(alarm, this.#share, now);
    if (next !== undefined) this.wakeAt(alarm, next);
  }

  async #releaseDelayed(): Promise<void> {
    const { clock } = this.#cluster;
    const next = await this.#storage.nextDelayedAt(this.#share);
    if (next === undefined) return;
    if (next > clock.now()) return this.#scans.delayed.triggerAt(next);
    const keys = await this.#storage
      .releaseDelayed(this.#share, clock.now())
      .catch((error: unknown) => {
        // They may have been moved all the same.
        this.#lookAtInbox();
        throw error;
      });
    for (const key of new Set(keys)) void this.#wakeForInbox(key);
    this.#scans.delayed.trigger();
  }

  async #wakeAll(keys: string[], changed?: 'inbox' | 'row'): Promise<void> {
    await Promise.all(
      keys.filter((key) => this.owns(key)).map((key) => this.actor(key).wake(changed)),
    );
  }
}

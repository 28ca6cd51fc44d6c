import { longestTimeoutMs, waitAtMost } from '#base';
import { shardOf, type Resource } from '#durable/storage';
import type { Session } from '../database/database.js';
import type { Sql } from '../database/sql.js';
import type { Jobs } from '../work/jobs.js';
import { shardsFor } from './assignment.js';
import { acquireLeases, releaseAllBut, type Lease } from './lease-queries.js';
import type { Roster } from './roster.js';

const handoverMs = 2000;

interface Holding {
  resource: Resource;
  held: Set<number>;
  /** No longer ours to use, and not yet released. Each has the number of its revocations that are under way. */
  draining: Map<number, number>;
}

/** Keeps this process's leases equal to its share of what the live members offer. */
export class Leases {
  readonly #holdings = new Map<string, Holding>();
  #offersChanged = true;
  #mustRelease = false;
  #isStopping = false;
  #balancedGeneration = -1;
  #announcedGeneration = -1;

  constructor(
    private readonly queries: Sql,
    private readonly roster: Roster,
    private readonly jobs: Jobs,
    private readonly rebalanceSoon: () => void,
  ) {}

  add(resource: Resource): void {
    this.#holdings.set(resource.name, { resource, held: new Set(), draining: new Map() });
    this.offersChanged();
  }

  offersChanged(): void {
    this.#offersChanged = true;
    this.rebalanceSoon();
  }

  /** Whether this process holds its whole share, and nothing else. */
  get balanced(): boolean {
    return (
      this.#balancedGeneration === this.roster.generation &&
      !this.#offersChanged &&
      !this.#mustRelease
    );
  }

  held(resource: string): ReadonlySet<number> {
    return this.#holdings.get(resource)?.held ?? new Set();
  }

  holds(resource: string, key: string): boolean {
    const holding = this.#holdings.get(resource);
    return holding !== undefined && holding.held.has(shardOf(key, holding.resource.shards));
  }

  /** Lets any other process that wants them have its shards. The rest it keeps to the end. */
  beginStop(): void {
    this.#isStopping = true;
    this.offersChanged();
  }

  /** Waits for work on a revoked shard: briefly, unless this process is stopping and has a deadline. */
  handover(work: Promise<unknown>): Promise<void> {
    return waitAtMost(
      this.jobs.clock,
      this.#isStopping ? longestTimeoutMs : handoverMs,
      work,
      this.jobs.signal,
    );
  }

  /** After an eviction. A shard that was being handed over in good order is lost with the rest. */
  loseAll(): void {
    for (const holding of this.#holdings.values())
      this.#revoke(holding, [...holding.held, ...holding.draining.keys()], true);
    this.#balancedGeneration = -1;
  }

  async publishOffers(session: Session): Promise<void> {
    if (!this.#offersChanged) return;
    this.#offersChanged = false;
    const offers = [...this.#holdings].map(([name, { resource }]) => {
      const offer = resource.offer();
      return [name, offer && this.#isStopping ? { ...offer, rank: -1 } : offer];
    });
    await this.roster.publish(session, Object.fromEntries(offers)).catch((error: unknown) => {
      this.#offersChanged = true;
      throw error;
    });
  }

  async rebalance(
    session: Session,
    member: { id: string; term: number },
    beforeGrants: (inherits: boolean) => Promise<void>,
  ): Promise<void> {
    if (this.balanced) return;
    const { generation, members } = this.roster;
    this.#balancedGeneration = -1;
    this.#mustRelease = false;
    const kept: Lease[] = [];
    const missing: Lease[] = [];
    for (const [resource, holding] of this.#holdings) {
      const { held, draining } = holding;
      const share = shardsFor(member.id, resource, holding.resource.shards, members);
      this.#revoke(
        holding,
        [...held].filter((shard) => !share.includes(shard)),
        false,
      );
      for (const shard of [...held, ...draining.keys()]) kept.push({ resource, shard });
      for (const shard of share)
        if (!held.has(shard) && !draining.has(shard)) missing.push({ resource, shard });
    }
    await releaseAllBut(this.queries, session, member.id, kept);
    const acquired =
      missing.length > 0 ? await acquireLeases(this.queries, session, member, missing) : [];
    await beforeGrants(acquired.some(({ inherited }) => inherited));
    this.#grant(acquired);
    if (acquired.length === missing.length) this.#balancedGeneration = generation;
    if (this.#announcedGeneration === generation) return;
    this.#announcedGeneration = generation;
    for (const { resource } of this.#holdings.values()) resource.membersChanged?.();
  }

  #grant(leases: readonly Lease[]): void {
    const granted = new Map<Holding, number[]>();
    for (const { resource, shard } of leases) {
      const holding = this.#holdings.get(resource)!;
      holding.held.add(shard);
      granted.set(holding, [...(granted.get(holding) ?? []), shard]);
    }
    for (const [{ resource, held }, shards] of granted) {
      const fields = { resource: resource.name, shards: shards.length, held: held.size };
      this.jobs.logger.info(fields, 'This process has gained leases.');
      resource.granted(shards);
    }
  }

  #revoke({ resource, held, draining }: Holding, shards: number[], lost: boolean): void {
    if (shards.length === 0) return;
    for (const shard of shards) {
      held.delete(shard);
      draining.set(shard, (draining.get(shard) ?? 0) + 1);
    }
    const fields = { resource: resource.name, shards: shards.length, held: held.size, lost };
    this.jobs.logger.info(fields, `This process ${lost ? 'has lost' : 'is handing over'} leases.`);
    for (const shard of shards) {
      const release = () => {
        const left = draining.get(shard)! - 1;
        if (left > 0) return void draining.set(shard, left);
        draining.delete(shard);
        this.#mustRelease = true;
        this.rebalanceSoon();
      };
      resource.revoked(shard, lost).then(release, release);
    }
  }
}

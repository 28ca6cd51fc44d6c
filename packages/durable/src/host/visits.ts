import {
  actorsToVisit,
  advanceVisit,
  nextVisit,
  recordMachine,
  shardOf,
  takeOverShards,
  type ActorRow,
  type Job,
  type Store,
  type Visit,
} from '#store';
import { affectedPaths, structureIn } from '../deploy/compare.js';
import type { ActorType } from './actor-type.js';
import type { Cell } from './cell.js';
import { entryFor } from './entries.js';
import { stepWithoutEffects } from './rehearse.js';

/** One page is under way at a time, so live work is never behind more visits than this. */
const pageSize = 200;

/** What visits need of the process's share of a type. */
interface Visited {
  type: ActorType;
  /** Those in which it looks for work. */
  searchedShards(): number[];
  /** Lends an actor's cell, which does not stay in memory just for this. */
  borrow(key: string, use: (cell: Cell) => Promise<void>): Promise<void>;
}

/**
 * After other code has hosted a shard, goes through the actors that the change may affect. One that
 * it does affect takes a turn, and one that a higher version stored is held. The rest are only read.
 */
export class Visits {
  /** There are actors to visit, and the roll-out is not over. */
  waiting = false;
  readonly #type: ActorType;
  readonly #store: Store;
  readonly #job: Job;
  /** A takeover has found a visit to make, and the job has not been told. */
  #begun = false;

  constructor(private readonly hosting: Visited) {
    this.#type = hosting.type;
    this.#store = hosting.type.environment.store;
    this.#job = this.#store.jobs.create(`visits of ${this.#type.name}`, () => this.#makeAll());
  }

  /** Before any turn in these shards, so that the next host knows what code may have written there. */
  async takeOver(shards: number[]): Promise<void> {
    const { sql } = this.#store;
    if (!(await takeOverShards(sql, this.#hosted(shards)))) return;
    await recordMachine(sql, { ...this.#hosted(shards), hosting: true });
    this.#begun = true;
  }

  /** Costs nothing unless there is a visit to make. */
  carryOn(): void {
    if (this.#begun || this.waiting) this.#job.trigger();
    this.#begun = false;
  }

  #hosted(shards: number[]) {
    return { actor: this.#type.name, n: this.#type.deployed.n, shards };
  }

  async #makeAll(): Promise<void> {
    this.waiting = false;
    for (let shards; (shards = this.hosting.searchedShards()).length > 0;) {
      const visit = await nextVisit(this.#store.sql, this.#hosted(shards));
      if (!visit) break;
      await this.#make(visit);
      if (this.waiting) return;
    }
  }

  /** Ends early if it must wait, or if one of its shards goes to another process. */
  async #make(visit: Visit): Promise<void> {
    const { sql, logger } = this.#store;
    const { name: actor, settings, definition } = this.#type;
    const versions = visit.earlier.map(({ version }) => version);
    const rolledBack = Math.max(...versions) > settings.version;
    const migrates = settings.migrate !== undefined && Math.min(...versions) < settings.version;
    const affected = visit.earlier.flatMap((it) =>
      affectedPaths(structureIn(it), definition.structure),
    );
    const changes = migrates || affected.length > 0;
    const hosted = this.#hosted(visit.shards);
    if (!changes && !rolledBack) return advanceVisit(sql, hosted, undefined);

    const paths = rolledBack || migrates || affected.includes('') ? undefined : affected;
    for (let after: string | undefined = visit.after; after !== undefined;) {
      this.waiting = !rolledBack && this.#otherCodeIsAlive;
      if (this.waiting) return;
      const page = await actorsToVisit(sql, actor, { paths, after, limit: pageSize });
      await Promise.all(
        page.map(async ({ key, machineVersion }) => {
          if (!visit.shards.includes(shardOf(key))) return;
          if (machineVersion > settings.version)
            await this.hosting.borrow(key, (cell) => cell.wake('changed'));
          else if (changes) await this.#visit(key);
        }),
      );
      const searched = this.hosting.searchedShards();
      if (!visit.shards.every((shard) => searched.includes(shard))) return;
      after = page[pageSize - 1]?.key;
      await advanceVisit(sql, hosted, after);
    }
    logger.info({ actor, shards: visit.shards.length }, 'Actors have been visited after a deploy.');
  }

  /** A roll-out may still be called off, and the old code may not be able to run a visited actor. */
  get #otherCodeIsAlive(): boolean {
    const { name, definition } = this.#type;
    return this.#store.roster.members.some(
      ({ offers }) => Object.hasOwn(offers, name) && offers[name]!.fingerprint !== definition.code,
    );
  }

  /** The visit is an entry like any other, so for a paused actor it waits in the inbox. */
  async #visit(key: string): Promise<void> {
    const address = { actor: this.#type.name, key };
    const { row } = await this.#store.loadActor(address);
    if (!row || !(await this.#store.slices.run(() => this.#wouldChange(key, row), true))) return;
    await this.hosting.borrow(
      key,
      (cell) =>
        new Promise((resolve, reject) =>
          cell.submit({ entry: entryFor(address, 'visit', ''), resolve, reject }),
        ),
    );
  }

  /** Tries the visit on a copy. A migration of the context alone is left for the actor's next step. */
  #wouldChange(key: string, row: ActorRow): boolean {
    if (row.snapshot === null) return false;
    const type = this.#type;
    try {
      const tree = type.definition.restore(
        row.snapshot,
        row.machineVersion,
        { submit() {} },
        row.previous,
      );
      const before = tree.save();
      tree.step({ kind: 'visit' }, stepWithoutEffects(type, key));
      return JSON.stringify(tree.value) !== row.state || tree.save() !== before;
    } catch {
      // The real turn fails in the same way, and shows that. A finished actor needs no turn.
      return row.status === 'active';
    }
  }
}

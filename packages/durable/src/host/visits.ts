import { affectedPaths, structureIn } from '../deploy/compare.js';
import type { Visit } from '../storage/actor-storage.js';
import type { Job } from '../storage/cluster.js';
import { shardOf } from '../storage/shard-of.js';
import type { ActorType } from '../turn/actor-type.js';
import { entryFor } from '../turn/entries.js';
import { visitWouldChange } from '../turn/rehearse.js';
import type { Actor } from './actor.js';
import type { Environment } from './environment.js';

/** One page is under way at a time, so live work is never behind more visits than this. */
const pageSize = 200;

/** What visits need of this process's shards of a type. */
interface Visited {
  type: ActorType;
  environment: Environment;
  /** Those in which it looks for work. */
  searchedShards(): number[];
  /** Lends an actor, which does not stay in memory just for this. */
  borrow(key: string, use: (actor: Actor) => Promise<void>): Promise<void>;
}

/**
 * After other code has hosted a shard, goes through the actors that the change may affect. One that
 * it does affect takes a turn, and one that a higher version stored is held. The rest are only read.
 */
export class Visits {
  /** There are actors to visit, and the roll-out is not over. */
  waiting = false;
  readonly #type: ActorType;
  readonly #environment: Environment;
  readonly #job: Job;
  /** A takeover has found a visit to make, and the job has not been told. */
  #begun = false;

  constructor(private readonly shards: Visited) {
    this.#type = shards.type;
    this.#environment = shards.environment;
    this.#job = shards.environment.cluster.jobs.create(`visits of ${this.#type.name}`, () =>
      this.#makeAll(),
    );
  }

  /** Before any turn in these shards, so that the next host knows what code may have written there. */
  async takeOver(shards: number[]): Promise<void> {
    const { deploys } = this.#environment;
    if (!(await deploys.takeOver(this.#hosted(shards)))) return;
    await deploys.publish({ ...this.#hosted(shards), hosting: true });
    this.#begun = true;
  }

  /** Costs nothing unless there is a visit to make. */
  carryOn(): void {
    if (this.#begun || this.waiting) this.#job.trigger();
    this.#begun = false;
  }

  #hosted(shards: number[]) {
    return { actor: this.#type.name, n: this.#type.deployments.n, shards };
  }

  async #makeAll(): Promise<void> {
    this.waiting = false;
    for (let shards; (shards = this.shards.searchedShards()).length > 0;) {
      const visit = await this.#environment.deploys.nextVisit(this.#hosted(shards));
      if (!visit) break;
      await this.#make(visit);
      if (this.waiting) return;
    }
  }

  /** Ends early if it must wait, or if one of its shards goes to another process. */
  async #make(visit: Visit): Promise<void> {
    const { deploys, cluster } = this.#environment;
    const { name: actor, settings, definition } = this.#type;
    const versions = visit.earlier.map(({ version }) => version);
    const rolledBack = Math.max(...versions) > settings.version;
    const migrates = settings.migrate !== undefined && Math.min(...versions) < settings.version;
    const affected = visit.earlier.flatMap((it) =>
      affectedPaths(structureIn(it), definition.structure),
    );
    const changes = migrates || affected.length > 0;
    const hosted = this.#hosted(visit.shards);
    if (!changes && !rolledBack) return deploys.advanceVisit(hosted, undefined);

    const paths = rolledBack || migrates || affected.includes('') ? undefined : affected;
    for (let after: string | undefined = visit.after; after !== undefined;) {
      this.waiting = !rolledBack && this.#otherCodeIsAlive;
      if (this.waiting) return;
      const page = await deploys.actorsToVisit(actor, { paths, after, limit: pageSize });
      await Promise.all(
        page.map(async ({ key, machineVersion }) => {
          if (!visit.shards.includes(shardOf(key))) return;
          if (machineVersion > settings.version)
            await this.shards.borrow(key, (actor) => actor.wake('row'));
          else if (changes) await this.#visit(key);
        }),
      );
      const searched = this.shards.searchedShards();
      if (!visit.shards.every((shard) => searched.includes(shard))) return;
      after = page[pageSize - 1]?.key;
      await deploys.advanceVisit(hosted, after);
    }
    cluster.logger.info(
      { actor, shards: visit.shards.length },
      'Actors have been visited after a deploy.',
    );
  }

  /** A roll-out may still be called off, and the old code may not be able to run a visited actor. */
  get #otherCodeIsAlive(): boolean {
    const { deployments } = this.#type;
    return deployments.liveOffers().some(({ fingerprint }) => fingerprint !== deployments.code);
  }

  /** The visit is an entry like any other, so for a paused actor it waits in the inbox. */
  async #visit(key: string): Promise<void> {
    const address = { actor: this.#type.name, key };
    const { storage, cluster } = this.#environment;
    const { row } = await storage.load(address);
    const wouldChange = () => row && visitWouldChange(this.#type, key, row, cluster.clock.now());
    if (!(await cluster.slices.run(wouldChange, true))) return;
    await this.shards.borrow(
      key,
      (actor) =>
        new Promise((resolve, reject) =>
          actor.submit({ entry: entryFor(address, 'visit', ''), resolve, reject }),
        ),
    );
  }
}

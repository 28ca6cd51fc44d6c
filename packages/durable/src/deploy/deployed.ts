import { quote, ServerConnError } from '#protocol';
import {
  readDeployments,
  readFormer,
  readNewer,
  type DeploymentsSeen,
  type Job,
  type Store,
} from '#store';
import type { StateValue } from 'xstate';
import type { Ignored } from '../tree/contract.js';
import type { Definition } from '../tree/definition.js';
import type { Structure } from '../tree/structure.js';
import { eventsOf, mayTake, structureIn } from './compare.js';

/** An event that this code would ignore, and that newer code takes. */
export class NeedsNewerCode extends ServerConnError {
  readonly #seen: DeploymentsSeen;

  constructor(message: string, seen: DeploymentsSeen) {
    super('ACTOR_SUSPENDED', message);
    this.#seen = seen;
  }

  /** Not a field, since an error's fields travel to the caller. */
  get seen(): DeploymentsSeen {
    return this.#seen;
  }
}

/**
 * This process's code for one type of actor, and what it knows of newer code. That may be out of
 * date: a commit that relies on it carries `seen`, and is refused if so.
 */
export class Deployed {
  readonly code: string;
  readonly fingerprint: string;
  readonly structure: Structure;
  /** Its place in the order of deployments. It is set at start. */
  n = 0;
  /** Reads again what is newer. */
  readonly refresh: Job;
  readonly #events: Set<string>;
  #newer: { version: number; structure: Structure }[] = [];
  /** The types of event that each older deployment names, for those that were alive at the last read. */
  #older = new Map<number, Set<string>>();
  /** Read once, since no deployment is ever recorded before this one. */
  #formerEvents: Set<string> | undefined;
  #latest = 0;
  #successor = false;

  constructor(
    readonly actor: string,
    readonly version: number,
    definition: Definition,
    private readonly store: Store,
  ) {
    this.code = definition.code;
    this.fingerprint = definition.fingerprint;
    this.structure = definition.structure;
    this.#events = eventsOf(this.structure);
    this.refresh = store.jobs.create(`deployments of ${actor}`, async () => {
      const { latest, successor, newer } = await readNewer(store.sql, this);
      const older = await readDeployments(store.sql, actor, this.#olderAlive);
      this.#older = new Map(older.map((it) => [it.n, eventsOf(structureIn(it))]));
      this.#formerEvents ??= eventsOf(...(await readFormer(store.sql, this)).map(structureIn));
      this.#latest = latest;
      this.#successor = successor;
      this.#newer = newer.map((it) => ({
        ...it,
        structure: structureIn(it),
      }));
    });
  }

  membersChanged(): void {
    if (this.#olderAlive.some((n) => !this.#older.has(n))) this.refresh.trigger();
  }

  /** False for a type of event that at most a wildcard takes. */
  names(type: string): boolean {
    return this.#events.has(type);
  }

  /** An earlier deployment of this version had this type of event, and this one lacks it altogether. */
  hasRetired(type: string): boolean {
    return this.#formerEvents?.has(type) === true && !this.names(type);
  }

  /** Throws if other code must have this outside event. `accepted` says that a wildcard has taken it here. */
  mayIgnore(type: string, state: string, accepted: boolean): DeploymentsSeen {
    const seen = this.checkNewer({ route: '', type, value: JSON.parse(state) as StateValue });
    return accepted ? seen : this.#unlessStillInUse(type, seen);
  }

  /** Throws if newer code may take the event. Otherwise it returns the deployments by which it has judged, for the commit to check. */
  checkNewer({ route, type, value }: Ignored): DeploymentsSeen {
    const { actor, version, n } = this;
    const seen = { actor, version, n, latest: this.#latest, successor: null };
    const machineIn = (structure: Structure) => (route ? structure.machines[route] : structure);
    const isTaken = this.#newer.some(({ structure }) => {
      const newer = machineIn(structure);
      return newer && mayTake(machineIn(this.structure)!, newer, value, type);
    });
    if (!isTaken) return seen;
    throw new NeedsNewerCode(
      `Only newer code of ${quote(route ? `${actor} > ${route}` : actor)} takes ${quote(type)} in state ${JSON.stringify(value)}, and no process hosts that code yet. Deploy it. If it was withdrawn, skip the event, or deploy the code that stays as version ${this.#newer[0]!.version + 1}.`,
      { ...seen, successor: this.#successor },
    );
  }

  /**
   * Code that is seen last may still be a stale build. So a type of event that it lacks altogether
   * is given up only once the hosts that have it are gone, or by a higher version.
   */
  #unlessStillInUse(type: string, seen: DeploymentsSeen): DeploymentsSeen {
    if (this.names(type) || !this.#olderAlive.some((n) => this.#older.get(n)?.has(type)))
      return seen;
    throw new NeedsNewerCode(
      `The code that hosts ${quote(this.actor)} does not have the event ${quote(type)}, and other code that is still running does. Stop the processes of whichever is out of date.`,
      seen,
    );
  }

  /** The earlier deployments of this version that live processes offer to host. */
  get #olderAlive(): number[] {
    return this.store.roster.members.flatMap(({ offers }) => {
      const { rank, order = this.n } = offers[this.actor] ?? {};
      return rank === this.version && order < this.n ? order : [];
    });
  }
}

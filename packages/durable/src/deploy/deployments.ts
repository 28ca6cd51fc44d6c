import { quote, ServerConnError } from '#base';
import type { StateValue } from 'xstate';
import type { Ignored } from '../machine/contract.js';
import type { Definition } from '../machine/definition.js';
import type { Structure } from '../machine/structure.js';
import type { Deployment, DeploymentsSeen, Offer } from '../records.js';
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
export class Deployments {
  readonly code: string;
  readonly fingerprint: string;
  readonly structure: Structure;
  /** Its place in the order of deployments. It is set at start. */
  n = 0;
  /** What the live processes offer for this type. The host sets it. */
  liveOffers = (): Offer[] => [];
  readonly #events: Set<string>;
  #newer: { version: number; structure: Structure }[] = [];
  /** The types of event that each older deployment names, for those that were alive at the last read. */
  #older = new Map<number, Set<string>>();
  #formerEvents = new Set<string>();
  #latest = 0;
  #successor = false;

  constructor(
    readonly actor: string,
    readonly version: number,
    definition: Definition,
  ) {
    this.code = definition.code;
    this.fingerprint = definition.fingerprint;
    this.structure = definition.structure;
    this.#events = eventsOf(this.structure);
  }

  /** An older deployment is alive whose events have not been read. */
  get isBehind(): boolean {
    return this.olderAlive.some((n) => !this.#older.has(n));
  }

  learn(
    read: { latest: number; successor: boolean; newer: Deployment[] },
    older: Deployment[],
  ): void {
    this.#older = new Map(older.map((it) => [it.n, eventsOf(structureIn(it))]));
    this.#latest = read.latest;
    this.#successor = read.successor;
    this.#newer = read.newer.map((it) => ({ ...it, structure: structureIn(it) }));
  }

  learnFormer(former: Pick<Deployment, 'structure'>[]): void {
    this.#formerEvents = eventsOf(...former.map(structureIn));
  }

  /** False for a type of event that at most a wildcard takes. */
  names(type: string): boolean {
    return this.#events.has(type);
  }

  /** An earlier deployment of this version had this type of event, and this one lacks it altogether. */
  hasRetired(type: string): boolean {
    return this.#formerEvents.has(type) && !this.names(type);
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
    if (this.names(type) || !this.olderAlive.some((n) => this.#older.get(n)?.has(type)))
      return seen;
    throw new NeedsNewerCode(
      `The code that hosts ${quote(this.actor)} does not have the event ${quote(type)}, and other code that is still running does. Stop the processes of whichever is out of date.`,
      seen,
    );
  }

  /** The earlier deployments of this version that live processes offer to host. */
  get olderAlive(): number[] {
    return this.liveOffers().flatMap(({ rank, order = this.n }) =>
      rank === this.version && order < this.n ? order : [],
    );
  }
}

import type { ActorAddress, Entry } from '../records.js';
import { ActorType, type MachineSettings } from '../turn/actor-type.js';
import type { Actor } from './actor.js';
import type { Environment } from './environment.js';
import { recordDeployments } from './record-deployments.js';
import { Scheduler } from './scheduler.js';
import { Shards } from './shards.js';
import { Subscriptions } from './subscriptions.js';

/** A runtime's durable actors. With `hosts` false it only sends to them and listens. */
export class Host {
  readonly types = new Map<string, ActorType>();
  readonly subscriptions: Subscriptions;
  readonly #scheduler: Scheduler<Actor>;
  readonly #shards = new Map<string, Shards>();

  constructor(
    private readonly environment: Environment,
    machines: Record<string, MachineSettings>,
    private readonly hosts: boolean,
  ) {
    const { codec, wire, limits, cluster } = environment;
    this.#scheduler = new Scheduler(environment, Object.keys(machines));
    this.subscriptions = new Subscriptions(environment, {
      owns: ({ actor, key }) => this.#shards.get(actor)!.owns(key),
      submit: (entry) => this.submit(entry),
    });
    for (const [name, settings] of Object.entries(machines)) {
      const type = new ActorType(name, settings, { types: this.types, codec, wire, limits });
      const shards = new Shards(type, environment, this.#scheduler, this.subscriptions);
      this.types.set(name, type);
      this.#shards.set(name, shards);
      if (hosts) cluster.leases.add(shards);
    }
    const open = () => this.#scheduler.open();
    cluster.opened.then(open, open);
  }

  /** No actor is taking a turn or waiting for one. */
  get idle(): boolean {
    return this.#scheduler.load === 0;
  }

  get busyActors(): number {
    return this.#scheduler.busy.size;
  }

  /** What makes actors wait in this process, besides its limits, in sentences. */
  get problems(): string[] {
    const { waiting } = this.environment.cluster.suspects;
    const problems = [...this.#shards.values()].flatMap((shards) => shards.problems());
    const suspects = `Processes keep dying, so what was running restarts a few at a time, to find the cause. ${waiting} wait for their turn.`;
    return waiting > 0 ? [...problems, suspects] : problems;
  }

  /** Resolves when the entry is stored: applied already, or in the inbox. */
  submit(entry: Entry): Promise<void> {
    const shards = this.#shards.get(entry.queue);
    if (!shards) return this.environment.storage.append([entry]);
    return new Promise((resolve, reject) =>
      shards.actor(entry.key).submit({ entry, resolve, reject }),
    );
  }

  /** Resolves once what this process has sent to the actor is stored. */
  flush({ actor, key }: ActorAddress): Promise<void> {
    return this.#shards.get(actor)!.actor(key).flushed();
  }

  recordMachines(): Promise<void> {
    const { deploys, cluster } = this.environment;
    const machines = [...this.types.values()].map(({ deployments }) => deployments);
    return recordDeployments(deploys, machines, this.hosts ? cluster.membership.id : null);
  }

  /** Looks for no more work, and waits for the turns and the effects that have begun. */
  async drain(): Promise<void> {
    this.#scheduler.draining = true;
    this.environment.cluster.suspects.beginStop();
    await Promise.all([...this.#shards.values()].map((shards) => shards.flush()));
    await Promise.all(this.#scheduler.busy.all.map((actor) => actor.finishEffects()));
  }

  /** Once callers are refused: resolves when all that they gave has been stored. */
  async finish(): Promise<void> {
    await this.subscriptions.unwatchAll();
    await this.#scheduler.whenIdle();
  }

  close(error: unknown): void {
    this.#scheduler.draining = true;
    for (const shards of this.#shards.values()) shards.unloadAll();
    this.subscriptions.close(error);
  }
}

import type { Entry } from '#store';
import { recordDeployments } from '../deploy/record.js';
import type { ActorAddress } from '../tree/contract.js';
import { ActorType } from './actor-type.js';
import type { Environment, MachineSettings } from './environment.js';
import { Feed } from './feed.js';
import { Hosting } from './hosting.js';
import { Scheduler } from './scheduler.js';

/** A runtime's durable actors. With `hosts` false it only sends to them and listens. */
export class Host {
  readonly types = new Map<string, ActorType>();
  readonly feed: Feed;
  readonly #scheduler: Scheduler;
  readonly #hostings = new Map<string, Hosting>();
  #quietUntil = 0;

  constructor(
    readonly environment: Environment,
    machines: Record<string, MachineSettings>,
    private readonly hosts: boolean,
  ) {
    this.#scheduler = new Scheduler(environment.limits, () => this.#logLimits());
    this.feed = new Feed(environment, {
      owns: ({ actor, key }) => this.#hostings.get(actor)!.owns(key),
      submit: (entry) => this.submit(entry),
    });
    for (const [name, settings] of Object.entries(machines)) {
      const type = new ActorType(name, settings, environment, this.types);
      const hosting = new Hosting(type, this.#scheduler, this.feed);
      this.types.set(name, type);
      this.#scheduler.busy.of(hosting);
      this.#hostings.set(name, hosting);
      if (hosts) environment.store.leases.add(hosting);
    }
    const open = () => this.#scheduler.open();
    environment.store.opened.then(open, open);
  }

  /** No actor is taking a turn or waiting for one. */
  get idle(): boolean {
    return this.#scheduler.load === 0;
  }

  get busyActors(): number {
    return this.#scheduler.busy.size;
  }

  /** What makes actors wait in this process, in sentences. */
  get limitsReached(): string[] {
    const { waiting } = this.environment.store.suspects;
    return [
      ...this.#scheduler.limitsReached,
      ...[...this.#hostings.values()].flatMap((hosting) => hosting.problems()),
      ...(waiting > 0
        ? [
            `Processes keep dying, so what was running restarts a few at a time, to find the cause. ${waiting} wait for their turn.`,
          ]
        : []),
    ];
  }

  /** Resolves when the entry is stored: applied already, or in the inbox. */
  submit(entry: Entry): Promise<void> {
    return new Promise((resolve, reject) => {
      const hosting = this.#hostings.get(entry.queue);
      if (hosting) hosting.cell(entry.key).submit({ entry, resolve, reject });
      else this.environment.store.writer.commit({ appended: [entry] }).then(resolve, reject);
    });
  }

  /** Resolves once what this process has sent to the actor is stored. */
  flush({ actor, key }: ActorAddress): Promise<void> {
    return this.#hostings.get(actor)!.cell(key).flushed();
  }

  recordMachines(): Promise<void> {
    const machines = [...this.types.values()].map(({ deployed }) => deployed);
    return recordDeployments(this.environment.store, machines, this.hosts);
  }

  /** Looks for no more work, and waits for the turns and the effects that have begun. */
  async drain(): Promise<void> {
    this.#scheduler.draining = true;
    this.environment.store.suspects.standDown();
    await Promise.all([...this.#hostings.values()].map((hosting) => hosting.flush()));
    await Promise.all(this.#scheduler.busy.all.map((cell) => cell.finishEffects()));
  }

  /** Once callers are refused: resolves when all that they gave has been stored. */
  async finish(): Promise<void> {
    await this.feed.unwatchAll();
    await this.#scheduler.whenIdle();
  }

  close(error: unknown): void {
    this.#scheduler.draining = true;
    for (const hosting of this.#hostings.values()) hosting.unloadAll();
    this.feed.close(error);
  }

  /** Work at a limit reaches it again and again. */
  #logLimits(): void {
    const { clock, logger } = this.environment.store;
    if (clock.now() < this.#quietUntil) return;
    this.#quietUntil = clock.now() + 60_000;
    logger.warn({ limits: this.#scheduler.limitsReached }, 'Actors wait at a limit.');
  }
}

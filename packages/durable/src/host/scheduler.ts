import { detached, quote } from '#base';
import { LRUCache } from 'lru-cache';
import { BusyActors } from './busy-actors.js';
import type { Environment } from './environment.js';

const maxTurnsAtOnce = 2048;

interface Schedulable {
  address: { actor: string };
  canLeave: boolean;
  sizeBytes: number | undefined;
  run(): Promise<void>;
  /** Takes it out of memory. */
  forget(): void;
}

/** Gives actors their turns, first come first served, and bounds how many stay in memory. */
export class Scheduler<Actor extends Schedulable> {
  readonly busy: BusyActors<Actor>;
  /** While stopping: store what callers send and finish what runs, but look for no more work. */
  draining = false;
  #ready: Actor[] = [];
  #turns = 0;
  #open = false;
  #pumping = false;
  /** The size is the value, since lru-cache looks at a size again only when the value changes. */
  readonly #idle: LRUCache<Actor, number>;
  readonly #waitingForRoom = new Set<() => void>();
  readonly #waitingForIdle = new Set<() => void>();
  readonly #waitingForEffects = new Map<string, () => void>();
  readonly #limitReached: () => void;
  private readonly limits: Environment['limits'];

  constructor({ limits, limitWatch }: Environment, types: string[]) {
    this.limits = limits;
    this.busy = new BusyActors(limits.maxBusyActors, types);
    this.#limitReached = limitWatch.add(() => this.#describeLimits());
    this.#idle = new LRUCache<Actor, number>({
      max: limits.maxLoadedActors,
      maxSize: limits.maxLoadedBytes,
      sizeCalculation: (size) => size + 1,
      dispose: (_, actor, reason) => reason === 'evict' && actor.canLeave && actor.forget(),
    });
  }

  /** Actors that are taking a turn or waiting for one. */
  get load(): number {
    return this.#ready.length + this.#turns;
  }

  /** Turns wait until the process knows which actors it hosts. */
  open(): void {
    this.#open = true;
    this.#pumpSoon();
  }

  /**
   * Whether there is room for work that is safe in the database and can wait there. If there is
   * not, `lookAgain` is called once there is.
   */
  hasRoom(lookAgain: () => void): boolean {
    if (this.load < this.limits.maxLoadedActors) return true;
    if (this.#waitingForRoom.size === 0) this.#limitReached();
    this.#waitingForRoom.add(lookAgain);
    return false;
  }

  hasRoomForEffects(type: string, lookAgain: () => void): boolean {
    if (this.busy.hasRoom(type)) return true;
    if (!this.#waitingForEffects.has(type)) this.#limitReached();
    this.#waitingForEffects.set(type, lookAgain);
    return false;
  }

  #describeLimits(): string[] {
    const { maxBusyActors, maxLoadedActors } = this.limits;
    const reached = this.busy.full.map(
      (type) =>
        `${quote(type)} has used up its part of limits.maxBusyActors (${maxBusyActors}), so the invokes and actions of further actors wait. Look for invokes that never end, or raise the limit.`,
    );
    if (this.load >= maxLoadedActors)
      reached.push(
        `limits.maxLoadedActors (${maxLoadedActors}) actors are taking turns, so stored events wait.`,
      );
    return reached;
  }

  async whenIdle(): Promise<void> {
    if (this.load > 0) await new Promise<void>((resolve) => this.#waitingForIdle.add(resolve));
  }

  enqueue(actor: Actor): void {
    this.#ready.push(actor);
    this.#pumpSoon();
  }

  /** A tick runs after the pending promise callbacks, so a turn sees all the sends they make. */
  #pumpSoon(): void {
    if (this.#pumping || !this.#open) return;
    this.#pumping = true;
    process.nextTick(detached, this.#pump);
  }

  readonly #pump = () => {
    this.#pumping = false;
    for (const actor of this.#ready.splice(0, maxTurnsAtOnce - this.#turns)) {
      this.#turns++;
      void actor.run();
    }
  };

  afterTurn(actor: Actor): void {
    this.#turns--;
    if (actor.canLeave) this.#rest(actor);
    if (this.#ready.length > 0) this.#pumpSoon();
    if (this.load <= this.limits.maxLoadedActors / 2) callOnce(this.#waitingForRoom);
    for (const [type, lookAgain] of this.#waitingForEffects) {
      if (this.busy.hasRoom(type) && this.#waitingForEffects.delete(type)) lookAgain();
    }
    if (this.load === 0) callOnce(this.#waitingForIdle);
  }

  #rest(actor: Actor): void {
    const size = actor.sizeBytes;
    if (size !== undefined && size < this.limits.maxLoadedBytes) this.#idle.set(actor, size);
    else this.evict(actor);
  }

  evict(actor: Actor): void {
    this.#idle.delete(actor);
    actor.forget();
  }
}

function callOnce(callbacks: Set<() => void>): void {
  if (callbacks.size === 0) return;
  const waiting = [...callbacks];
  callbacks.clear();
  for (const callback of waiting) callback();
}

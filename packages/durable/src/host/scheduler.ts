import { detached, quote } from '#protocol';
import { LRUCache } from 'lru-cache';
import { BusyActors } from './busy-actors.js';
import type { Cell } from './cell.js';
import type { Limits } from './environment.js';
import type { Surroundings } from './surroundings.js';

const maxTurnsAtOnce = 2048;

/** Gives cells their turns, first come first served, and bounds how many stay in memory. */
export class Scheduler {
  readonly busy: BusyActors;
  /** While stopping: store what callers send and finish what runs, but look for no more work. */
  draining = false;
  #ready: Cell[] = [];
  #turns = 0;
  #open = false;
  #pumping = false;
  /** The size is the value, since lru-cache looks at a size again only when the value changes. */
  readonly #idle: LRUCache<Cell, number>;
  readonly #waitingForRoom = new Set<() => void>();
  readonly #waitingForIdle = new Set<() => void>();
  readonly #waitingForEffects = new Map<Surroundings, () => void>();

  constructor(
    private readonly limits: Limits,
    private readonly onLimit: () => void,
  ) {
    this.busy = new BusyActors(limits.maxBusyActors);
    this.#idle = new LRUCache<Cell, number>({
      max: limits.maxLoadedActors,
      maxSize: limits.maxLoadedBytes,
      sizeCalculation: (size) => size + 1,
      dispose: (_, cell, reason) => {
        if (reason === 'evict' && cell.idle) cell.around.forget(cell);
      },
    });
  }

  /** Cells that are taking a turn or waiting for one. */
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
    if (this.#waitingForRoom.size === 0) this.onLimit();
    this.#waitingForRoom.add(lookAgain);
    return false;
  }

  hasRoomForEffects(type: Surroundings, lookAgain: () => void): boolean {
    if (this.busy.hasRoom(type)) return true;
    if (!this.#waitingForEffects.has(type)) this.onLimit();
    this.#waitingForEffects.set(type, lookAgain);
    return false;
  }

  get limitsReached(): string[] {
    const { maxBusyActors, maxLoadedActors } = this.limits;
    const reached = this.busy.full.map(
      ({ type }) =>
        `${quote(type.name)} has used up its part of limits.maxBusyActors (${maxBusyActors}), so the invokes and actions of further actors wait. Look for invokes that never end, or raise the limit.`,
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

  schedule(cell: Cell): void {
    if (cell.scheduled) return;
    cell.scheduled = true;
    this.#ready.push(cell);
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
    for (const cell of this.#ready.splice(0, maxTurnsAtOnce - this.#turns)) {
      this.#turns++;
      void cell.takeTurn();
    }
  };

  afterTurn(cell: Cell): void {
    this.#turns--;
    cell.scheduled = false;
    if (cell.wantsTurn) this.schedule(cell);
    else if (cell.idle) this.#rest(cell);
    if (this.#ready.length > 0) this.#pumpSoon();
    if (this.load <= this.limits.maxLoadedActors / 2) callOnce(this.#waitingForRoom);
    for (const [type, lookAgain] of this.#waitingForEffects) {
      if (this.busy.hasRoom(type) && this.#waitingForEffects.delete(type)) lookAgain();
    }
    if (this.load === 0) callOnce(this.#waitingForIdle);
  }

  /** Lets go of an idle cell, which needs no turn for that. */
  drop(cell: Cell): void {
    cell.unload();
    this.evict(cell);
  }

  #rest(cell: Cell): void {
    const size = cell.sizeBytes;
    if (size !== undefined && size < this.limits.maxLoadedBytes) this.#idle.set(cell, size);
    else this.evict(cell);
  }

  evict(cell: Cell): void {
    this.#idle.delete(cell);
    cell.around.forget(cell);
  }
}

function callOnce(callbacks: Set<() => void>): void {
  if (callbacks.size === 0) return;
  const waiting = [...callbacks];
  callbacks.clear();
  for (const callback of waiting) callback();
}

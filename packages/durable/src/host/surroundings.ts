import type { Alarm } from '#store';
import type { ActorType } from './actor-type.js';
import type { Cell } from './cell.js';
import type { Feed } from './feed.js';
import type { Scheduler } from './scheduler.js';

/** What a cell needs of those around it. */
export interface Surroundings {
  type: ActorType;
  scheduler: Scheduler;
  feed: Feed;
  cell(key: string): Cell;
  owns(key: string): boolean;
  /** Whether it should read its inbox and fire its timers, or only store what it is given. */
  seeksWork(key: string): boolean;
  /** Whether an actor that runs no effects may begin to. */
  admitsEffects(key: string): boolean;
  /** Resolves once the suspended actors of new shards have been resumed. */
  welcomed(): Promise<void>;
  wakeAt(alarm: Alarm, time: number): void;
  forget(cell: Cell): void;
}

import type { Asked } from './entries.js';

interface Stored {
  requests?: [string, Asked[]][];
  watchers?: [string, number][];
  finishedAt?: number | undefined;
}

/** One caller that retries must not make the list grow for ever. */
const maxAskers = 16;

/** Who waits on an actor. It is stored beside the snapshot, so whoever hosts the actor next knows. */
export class Ledger {
  /** Unanswered requests, each with everyone who has asked it. */
  readonly requests: Map<string, Asked[]>;
  /** Other processes that want its changes, with the time that each said so. */
  readonly watchers: Map<string, number>;

  /** Kept for an actor that is to be cleaned up. */
  finishedAt: number | undefined;

  constructor(text: string | null) {
    const { requests, watchers, finishedAt } = text === null ? {} : (JSON.parse(text) as Stored);
    this.requests = new Map(requests);
    this.watchers = new Map(watchers);
    this.finishedAt = finishedAt;
  }

  ask(requestId: string, asked: Asked): void {
    const others = this.requests.get(requestId)?.filter(({ asker }) => asker !== asked.asker) ?? [];
    this.requests.set(requestId, [...others, asked].slice(-maxAskers));
  }

  /** Returns those who waited. */
  close(requestId: string): Asked[] {
    const askers = this.requests.get(requestId) ?? [];
    this.requests.delete(requestId);
    return askers;
  }

  /** A request that nobody waits for is forgotten here. Its receipt still takes a late answer. */
  prune(now: number, isGone: (watcher: string, since: number) => boolean): void {
    for (const [id, askers] of this.requests) {
      if (askers.every(({ expiresAt = Infinity }) => expiresAt <= now)) this.requests.delete(id);
    }
    for (const [watcher, since] of this.watchers)
      if (isGone(watcher, since)) this.watchers.delete(watcher);
  }

  save(): string | null {
    if (this.requests.size + this.watchers.size === 0 && this.finishedAt === undefined) return null;
    return JSON.stringify({
      requests: [...this.requests],
      watchers: [...this.watchers],
      finishedAt: this.finishedAt,
    } satisfies Stored);
  }
}

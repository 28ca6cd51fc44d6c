import { ChurningMap, onAbort, quote, RequestTimeoutError, type ServerConnError } from '#base';
import type { Outgoing } from '#wire';
import { abortedError, closedError, refusedError } from '../errors/call-errors.js';
import type { Deadlines } from '../primitives/deadlines.js';
import type { MemoryItem, MemoryOutbox } from './memory-outbox.js';

/** Sends envelopes that expect no response, across reconnects, until each one's time is up. */
export class LiveSender {
  readonly #closers = new ChurningMap<MemoryItem, (reason: ServerConnError) => void>();
  #closedBy: ServerConnError | undefined;

  constructor(
    private readonly memoryOutbox: MemoryOutbox,
    private readonly deadlines: Deadlines,
  ) {}

  get closedBy(): ServerConnError | undefined {
    return this.#closedBy;
  }

  /** Resolves when the edge has confirmed it. */
  deliver(outgoing: Outgoing, dueAtMs: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#closedBy) throw closedError(this.#closedBy, false);
      let forget: (() => void) | undefined;
      const end = (error?: ServerConnError) => {
        this.memoryOutbox.withdraw(item);
        this.deadlines.delete(deadline);
        this.#closers.delete(item);
        forget?.();
        if (error) reject(error);
        else resolve();
      };
      const close = (reason: ServerConnError) => end(closedError(reason, item.tries > 0));
      const deadline = { dueAtMs, due: () => end(unconfirmedError(outgoing)) };
      const item = this.memoryOutbox.post(outgoing, (refusal) =>
        end(refusal && refusedError(refusal, item.tries > 1)),
      );
      this.#closers.set(item, close);
      this.deadlines.add(deadline);
      if (signal) forget = onAbort(signal, () => end(abortedError(signal, item.tries > 0)));
    });
  }

  close(reason: ServerConnError): void {
    this.#closedBy ??= reason;
    for (const close of this.#closers.values()) close(this.#closedBy);
  }
}

const unconfirmedError = ({ recipient }: Outgoing) =>
  new RequestTimeoutError(
    `The edge did not confirm a message to ${quote(recipient)} in time. It may have arrived.`,
  );

import {
  ChurningMap,
  quote,
  RequestTimeoutError,
  type Outgoing,
  type ServerConnError,
} from '#protocol';
import { abortedError, closedError, refusedError } from '../calls/call-errors.js';
import type { Deadlines } from '../primitives/deadlines.js';
import { onAbort } from '../primitives/on-abort.js';
import type { Parcel, Parcels } from './parcels.js';

/** Sends envelopes that expect no response, across reconnects, until each one's time is up. */
export class Courier {
  readonly #parcels: Parcels;
  readonly #deadlines: Deadlines;
  readonly #closers = new ChurningMap<Parcel, (reason: ServerConnError) => void>();
  #closedBy: ServerConnError | undefined;

  constructor(parcels: Parcels, deadlines: Deadlines) {
    this.#parcels = parcels;
    this.#deadlines = deadlines;
  }

  get closedBy(): ServerConnError | undefined {
    return this.#closedBy;
  }

  /** Resolves when the edge has confirmed it. */
  deliver(outgoing: Outgoing, dueAtMs: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#closedBy) throw closedError(this.#closedBy, false);
      let forget: (() => void) | undefined;
      const end = (error?: ServerConnError) => {
        this.#parcels.withdraw(parcel);
        this.#deadlines.delete(deadline);
        this.#closers.delete(parcel);
        forget?.();
        if (error) reject(error);
        else resolve();
      };
      const close = (reason: ServerConnError) => end(closedError(reason, parcel.tries > 0));
      const deadline = { dueAtMs, due: () => end(unconfirmedError(outgoing)) };
      const parcel = this.#parcels.post(outgoing, (refusal) =>
        end(refusal && refusedError(refusal, parcel.tries > 1)),
      );
      this.#closers.set(parcel, close);
      this.#deadlines.add(deadline);
      if (signal) forget = onAbort(signal, () => end(abortedError(signal, parcel.tries > 0)));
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

import type { StateValue, Subscription } from 'xstate';
import type { Clock } from './clock.js';
import { messageOf, quote, ServerConnError } from './errors.js';
import type { Logger } from './logger.js';
import { telemetry } from './telemetry/sdk.js';
import { callListener } from './user-code.js';

/** What a runtime announces, by type. */
export interface Notices {
  /** A message could not be delivered, and is kept. */
  deadLetter: { id: string; reason: string; message: string };
  /** An actor keeps failing, and its events wait. Without `retryAt`, it waits for an operator or new code. */
  suspended: { actor: string; key: string; error: unknown; retryAt: Date | undefined };
  /** An error that no caller was there to catch. Whatever can be is tried again. */
  error: {
    source: string;
    error: unknown;
    actor?: string;
    key?: string;
    route?: string;
    /** For an event whose handler threw: who sent it, and when it is tried again. */
    sender?: string;
    retryAt?: Date;
  };
  /** No transition took an event. */
  unhandled: { actor: string; key: string; eventType: string; state: StateValue | undefined };
}

/** A notice of one of these types. */
export type Notice<Type extends keyof Notices = keyof Notices> = {
  [T in Type]: { type: T } & Notices[T];
}[Type];

export const deadLetterNotice = ({ id, reason, message }: Notices['deadLetter']) =>
  ({ type: 'deadLetter', id, reason, message }) as const;

const logged = {
  deadLetter: ['warn', 'A message became a dead letter.'],
  suspended: ['error', 'An actor is suspended, and its events wait until the cause has passed.'],
  error: ['warn', 'Something failed that no caller was waiting for.'],
  unhandled: ['debug', 'No transition took an event.'],
} as const;

/** A flood of bad mail must not become a flood of log lines. */
const maxLinesPerSecond = 20;

export class NoticeBoard {
  readonly counts: Record<keyof Notices, number> = {
    deadLetter: 0,
    suspended: 0,
    error: 0,
    unhandled: 0,
  };
  readonly #listeners = new Map<string, Set<(notice: never) => unknown>>(
    Object.keys(logged).map((type) => [type, new Set()]),
  );
  readonly #lines = new Map<string, { second: number; count: number }>();

  constructor(
    private readonly logger: Logger,
    private readonly clock: Clock,
  ) {}

  on(type: string, listener: (notice: never) => unknown): Subscription {
    const listeners = this.#listeners.get(type);
    if (!listeners) {
      throw new ServerConnError(
        'INVALID_ARGUMENT',
        `There is no notice ${quote(String(type))}, only: ${Object.keys(logged).join(', ')}.`,
      );
    }
    listeners.add(listener);
    return { unsubscribe: () => void listeners.delete(listener) };
  }

  readonly post = (notice: Notice): void => {
    this.counts[notice.type]++;
    telemetry()?.notice(notice.type);
    this.#log(notice);
    for (const listener of this.#listeners.get(notice.type)!) {
      callListener(
        () => listener(notice as never),
        (error) => this.#log({ type: 'error', source: 'listener', error }),
      );
    }
  };

  #log({ type, ...fields }: Notice): void {
    const second = Math.floor(this.clock.now() / 1000);
    const lines = this.#lines.get(type);
    if (lines?.second !== second) this.#lines.set(type, { second, count: 1 });
    else if (++lines.count > maxLinesPerSecond) return;
    const [level, message] = logged[type];
    this.logger[level](
      'error' in fields ? { ...fields, error: messageOf(fields.error) } : fields,
      message,
    );
  }
}

import { checkName, deadLetterNotice, messageOf, nameProblem, StatusError, telemetry } from '#base';
import type { Notice } from '#base';
import type { Checkpoint, Decision, Intake, Rejection } from '#connection';
import { withTrace, type Job } from '#durable';
import { checkpointRow, letterFor, loadCheckpoint, outboxRow, trimRefusedMail } from '#store';
import type { Changes, DeadLetterWrite } from '#store';
import { askerOf, buildResponse, failureAnswer, isRequest, routeOf } from '#wire';
import {
  eventEntryFor,
  namedCallsFor,
  responseEntriesFor,
  type Addressees,
} from './actor-entries.js';
import type { InboxGauge } from './inbox-gauge.js';
import { queueEntryFor } from './queue-entries.js';

const maxRefusedKept = 100;

export interface IntakeContext extends Addressees {
  inbox: InboxGauge;
  notify: (notice: Notice) => void;
  /** Whether another live process of this mailbox has the route. */
  servedElsewhere(route: string): boolean;
  /** Resolves once older mail that waited for a route has been delivered. */
  caughtUp(): Promise<void>;
}

/** Stores what ingress has decided. */
export class StoredIntake implements Intake {
  readonly #trimRefused: Job;

  constructor(private readonly context: IntakeContext) {
    const { store, stamp } = context;
    this.#trimRefused = store.jobs.create('refused mail', () =>
      trimRefusedMail(store.sql, stamp.mailbox, maxRefusedKept),
    );
  }

  load(): Promise<Checkpoint> {
    const { store, stamp } = this.context;
    return store.jobs.throughOutages(() => loadCheckpoint(store.sql, stamp.mailbox), 10_000);
  }

  async accept(decisions: readonly Decision[], checkpoint?: Checkpoint): Promise<void> {
    await this.context.caughtUp();
    await this.deliver(decisions, () =>
      checkpoint ? { checkpoints: [checkpointRow(this.context.stamp.mailbox, checkpoint)] } : {},
    );
  }

  confirmAck(confirmed: bigint): Promise<void> {
    const { store, stamp } = this.context;
    return store.writer.commit({ checkpoints: [checkpointRow(stamp.mailbox, { confirmed })] });
  }

  whileFull(): Promise<void> | undefined {
    return this.context.inbox.whileFull();
  }

  /**
   * Actors' events go first, each in its actor's own turn, so that most skip the inbox. The rest
   * commits after them, with `closing`. A crash between the two repeats events, which receipts drop.
   */
  async deliver(
    decisions: readonly Decision[],
    closing: (letters: DeadLetterWrite[]) => Changes,
  ): Promise<void> {
    const { store, host, notify } = this.context;
    const named = await namedCallsFor(this.context, decisions);
    const sdk = telemetry();
    const submitted: Promise<void>[] = [];
    const rest: Required<Pick<Changes, 'appended' | 'deadLetters' | 'posted'>> = {
      appended: [],
      deadLetters: [],
      posted: [],
    };
    for (const decision of decisions) {
      if (decision.kind === 'rejection') {
        this.#reject(decision, rest);
        continue;
      }
      try {
        checkName('sender', decision.envelope.sender);
        if (decision.kind === 'queued') {
          rest.appended.push(
            queueEntryFor(
              this.context.stamp.mailbox,
              this.context.routes.get(routeOf(decision.envelope))!,
              decision,
            ),
          );
          continue;
        }
        const entries =
          decision.kind === 'actor'
            ? [eventEntryFor(this.context, decision)]
            : responseEntriesFor(this.context, decision, named);
        const trace = sdk?.traceparentIn(decision.envelope);
        for (const entry of entries) submitted.push(host.submit(withTrace(entry, trace)));
      } catch (error) {
        const status = new StatusError(
          'INVALID_ARGUMENT',
          'The recipient could not take this message.',
        );
        this.#reject(
          { ...decision, reason: 'ADAPTER_FAILED', message: messageOf(error), status },
          rest,
        );
      }
    }
    await Promise.all(submitted);
    await store.writer.commit({ ...rest, ...closing(rest.deadLetters) });
    for (const letter of rest.deadLetters) notify(deadLetterNotice(letter));
    if (rest.deadLetters.some(({ reason }) => reason === 'SENDER_REFUSED'))
      this.#trimRefused.trigger();
  }

  #reject(
    rejection: Omit<Rejection, 'kind'>,
    into: Required<Pick<Changes, 'deadLetters' | 'posted'>>,
  ): void {
    const { stamp, store } = this.context;
    const { envelope, reason, message, status } = rejection;
    const unrouted = reason === 'UNROUTED';
    // What stays UNROUTED is delivered by whichever process has the route, now or later.
    const answered =
      isRequest(envelope) && !(unrouted && this.context.servedElsewhere(routeOf(envelope)));
    into.deadLetters.push(
      letterFor(stamp.mailbox, rejection, answered && unrouted ? 'UNIMPLEMENTED' : reason, message),
    );
    const asker = askerOf(envelope);
    if (!answered || nameProblem(asker.replyTo)) return;
    into.posted.push(
      outboxRow(buildResponse(stamp, asker, failureAnswer(status), store.clock.now())),
    );
  }
}

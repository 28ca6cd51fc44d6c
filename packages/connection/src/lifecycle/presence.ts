import { checkName, mailboxProblem, stoppedError, withDeadline } from '#base';
import type { Presence } from '#wire';
import { waitFor, type AnyActorRef, type AnyMachineSnapshot } from 'xstate';
import type { Environment } from '../environment.js';
import { abortedError, closedError } from '../errors/call-errors.js';
import { answerDeadline } from '../errors/edge-error.js';
import type { Transport } from '../seams/transport.js';

/** Waits for a connection, for as long as a call would, and asks the edge. */
export async function askPresence(
  { clock, settings }: Environment,
  { actor, ingress }: { actor: AnyActorRef; ingress: AnyActorRef },
  mailboxes: readonly string[],
  cancel: AbortSignal | undefined,
): Promise<Presence[]> {
  for (const mailbox of mailboxes) checkName('mailbox', mailbox, mailboxProblem);
  const deadline = answerDeadline(clock, 'requestTimeoutMs', settings.requestTimeoutMs, cancel);
  return withDeadline(deadline, async ({ signal }) => {
    const settled = await waitFor(actor, (it) => it.matches('ready') || it.matches('closed'), {
      signal,
    });
    const { context } = ingress.getSnapshot() as AnyMachineSnapshot;
    const { transport } = context as { transport: Transport | undefined };
    if (!transport) throw closedError(settled.context.error ?? stoppedError(), false);
    return transport.presence(mailboxes);
  }).catch((error: unknown) =>
    Promise.reject(cancel?.aborted ? abortedError(cancel, false) : error),
  );
}

import { waitFor, type AnyActorRef, type AnyMachineSnapshot } from 'xstate';
import { checkName, mailboxProblem, stoppedError, type Presence, type Transport } from '#protocol';
import { abortedError, closedError } from '../calls/call-errors.js';
import type { Environment } from '../environment.js';
import { within } from '../transport/within.js';

/** Waits for a connection, for as long as a call would, and asks the edge. */
export async function askPresence(
  { clock, settings }: Environment,
  { actor, ingress }: { actor: AnyActorRef; ingress: AnyActorRef },
  mailboxes: readonly string[],
  cancel: AbortSignal | undefined,
): Promise<Presence[]> {
  for (const mailbox of mailboxes) checkName('mailbox', mailbox, mailboxProblem);
  const timeoutMs = settings.requestTimeoutMs;
  const limit = { clock, timeoutMs, setting: 'requestTimeoutMs', signals: cancel ? [cancel] : [] };
  return within(limit, async (signal) => {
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

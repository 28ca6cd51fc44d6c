import {
  isReplyAddress,
  mailboxOf,
  mailboxProblem,
  messageOf,
  nameProblem,
  quote,
  serverOf,
} from '#base';
import { RpcMeta_Kind as Kind, type Refusal } from '#wire';
import type { Caller } from '../authenticate.js';
import { describeLimit } from '../limits.js';
import type { EdgeSettings } from '../options.js';
import { permanent, versionRefusal } from '../refusals.js';
import { readLabel, type Labelled } from './label.js';

const invalid = (problem: string) => permanent('ENVELOPE_INVALID', `The envelope${problem}.`);
const forbidden = (message: string) => permanent('ENVELOPE_FORBIDDEN', message);

export const addressProblem = (address: string) =>
  nameProblem(address) ?? (address.startsWith('#') ? 'must start with a mailbox' : undefined);

/** Checks what holds for an envelope whoever sends it. */
export function inspect(settings: EdgeSettings, bytes: Uint8Array): Labelled | Refusal {
  if (bytes.length > settings.limits.maxEnvelopeBytes) {
    const limit = describeLimit(settings.limits, 'maxEnvelopeBytes');
    return permanent('ENVELOPE_TOO_LARGE', `The envelope is ${bytes.length} bytes, over ${limit}.`);
  }
  if (bytes.length === 0) return invalid(' is empty');
  let label: Labelled;
  try {
    label = readLabel(bytes);
  } catch (error) {
    return invalid(` is malformed: ${messageOf(error)}`);
  }
  const refusal = versionRefusal(settings, label);
  if (refusal) return refusal;
  const ofSender = mailboxProblem(label.sender);
  if (ofSender) return invalid(`'s sender ${ofSender}`);
  const ofRecipient = addressProblem(label.recipient);
  if (ofRecipient) return invalid(`'s recipient ${ofRecipient}`);
  const ofReplyTo = label.replyTo && addressProblem(label.replyTo);
  return ofReplyTo ? invalid(`'s reply_to ${ofReplyTo}`) : label;
}

/** The mailbox in which mail from `sender` to `address` belongs. */
function deliveryAddress({ servers }: EdgeSettings, address: string, sender: string) {
  const server = serverOf(address, sender);
  return servers.includes(server) ? server : address;
}

/**
 * Checks that the caller may send it, and sets where it goes and how long it may wait. `sentAtMs` is
 * the time on the sender's clock, which need not agree with ours: only the time left is taken from it.
 */
export function admit(
  settings: EdgeSettings,
  caller: Caller,
  label: Labelled,
  sentAtMs = label.createdAtMs,
): Labelled | Refusal {
  const { sender, addressedTo, replyTo, kind } = label;
  const recipient = (label.recipient = deliveryAddress(settings, addressedTo, sender));
  if (label.expiresAtMs && sentAtMs > 0) {
    const expiresAtMs = settings.clock.now() + label.expiresAtMs - sentAtMs;
    label.expiresAtMs = Math.min(Math.max(expiresAtMs, 1), Number.MAX_SAFE_INTEGER);
  }
  if (sender !== caller.mailbox) {
    return forbidden(`${quote(caller.mailbox)} cannot send as ${quote(sender)}.`);
  }
  if (settings.auth && replyTo && mailboxOf(replyTo) !== sender) {
    return forbidden(`${quote(sender)} does not own the reply_to ${quote(replyTo)}.`);
  }
  const allowed =
    caller.maySendTo(mailboxOf(recipient)) ||
    (recipient !== addressedTo && caller.maySendTo(addressedTo));
  if (!allowed && kind !== Kind.RESPONSE) {
    return forbidden(`${quote(sender)} may not send to ${quote(addressedTo)}.`);
  }
  // No edge knows whether such a response was asked for, or whether a reply address is abandoned.
  if (!allowed || isReplyAddress(recipient)) {
    const latest = settings.clock.now() + settings.limits.replyTtlMs;
    label.expiresAtMs = Math.min(label.expiresAtMs || latest, latest);
  }
  return label;
}

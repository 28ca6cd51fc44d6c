import { quote, ServerConnError } from '#base';
import type { Refusal } from '#wire';

const outcomeOf = (sent: boolean) => (sent ? 'unknown' : 'not-applied');

const fateOf = (sent: boolean) =>
  sent ? 'The message may have arrived: retry only with the same key.' : 'Nothing was sent.';

export const closedError = (cause: ServerConnError, sent: boolean) =>
  new ServerConnError(cause.code, `${cause.message} ${fateOf(sent)}`, {
    cause,
    outcome: outcomeOf(sent),
  });

export const abortedError = ({ reason }: AbortSignal, sent: boolean) =>
  new ServerConnError('ABORTED', `The caller's signal aborted. ${fateOf(sent)}`, {
    cause: reason,
    outcome: outcomeOf(sent),
  });

/** A refusal says nothing of an earlier copy. */
export const refusedError = ({ code, message }: Refusal, sentBefore: boolean) =>
  new ServerConnError(code, `The edge refused the message: ${quote(message)}.`, {
    outcome: outcomeOf(sentBefore),
  });

import { durationOption, mailboxOption, methodsOption, nameOption } from '#base';
import * as v from 'valibot';
import { durableCorrelationPrefix } from '../contract.js';

export const correlationIdOption = v.optional(
  v.pipe(
    nameOption,
    v.check(
      (id) => !id.startsWith(durableCorrelationPrefix),
      `must not begin with "${durableCorrelationPrefix}", which marks the ids that durable calls make`,
    ),
  ),
);

const waiting = {
  timeoutMs: v.optional(durationOption),
  signal: v.optional(methodsOption<AbortSignal>('addEventListener')),
};

const sending = {
  ...waiting,
  to: v.optional(mailboxOption),
  headers: v.optional(v.record(v.string(), v.string())),
};

export const requestOptions = v.strictObject({
  ...sending,
  idempotencyKey: v.optional(nameOption),
  correlationId: correlationIdOption,
});
export const notifyOptions = v.strictObject({ ...sending, id: v.optional(nameOption) });
export const awaitOptions = v.strictObject({ ...waiting, from: v.optional(mailboxOption) });

import { mailboxProblem, nameProblem, replyAddress } from '#base';
import type { link, Refusal } from '#wire';
import type { EdgeSettings } from '../options.js';
import { permanent, versionRefusal } from '../refusals.js';

const ownCapabilities = ['direct', 'presence'];

/** Checks what holds for a Hello whoever says it. */
export function helloRefusal(settings: EdgeSettings, hello: link.Hello): Refusal | undefined {
  const { mailbox, instance } = hello;
  const problems = {
    mailbox: mailboxProblem(mailbox),
    instance: mailboxProblem(instance),
    'reply address': nameProblem(replyAddress(mailbox, instance)),
  };
  const found = Object.entries(problems).find(([, problem]) => problem);
  const invalid = found && permanent('HELLO_INVALID', `The ${found[0]} ${found[1]}.`);
  return versionRefusal(settings, hello) ?? invalid;
}

export function welcomeFor({ limits, capabilities }: EdgeSettings, hello: link.Hello) {
  const ours = new Set([...ownCapabilities, ...capabilities]);
  return {
    capabilities: [...ours].filter((name) => hello.capabilities.includes(name)),
    maxEnvelopeBytes: limits.maxEnvelopeBytes,
    maxBatchEnvelopes: limits.maxBatchEnvelopes,
    maxBatchBytes: limits.maxBatchBytes,
    maxBatchesInFlight: limits.maxBatchesInFlight,
    maxRoutes: limits.maxRoutes,
  };
}

import { fromPromise, waitFor, type AnyActorRef, type AnyMachineSnapshot } from 'xstate';
import type { Runs } from '../serving/runs.js';

export const ingressIsAccepting = (ingress: AnyMachineSnapshot) => ingress.hasTag('accepting');

const ingressIsDone = (ingress: AnyMachineSnapshot) =>
  !ingressIsAccepting(ingress) && !ingress.hasTag('acking');

/** A lane that is backing off is not waited for: the edge has said that it cannot take it now. */
const egressIsDone = (egress: AnyMachineSnapshot) =>
  !egress.hasTag('taking') && (egress.context as { sending: number }).sending === 0;

/** Waits for each part in the order in which one makes work for the next. */
export const createDrain = (runs: Runs, child: (id: string) => AnyActorRef) =>
  fromPromise(async ({ signal }) => {
    // The children hear of the closing in the step that starts this.
    await Promise.resolve();
    await waitFor(child('ingress'), ingressIsDone, { signal });
    await runs.idle();
    for (const sender of [child('liveEgress'), child('egress')]) {
      sender.send({ type: 'wake' });
      await waitFor(sender, egressIsDone, { signal });
    }
  });

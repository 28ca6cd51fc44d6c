import { randomUUID } from 'node:crypto';
import type { AnyEventObject } from 'xstate';
import type { Encoded } from './saved.js';
import { deliver, scopeOf, type AnySnapshot, type Logic } from './internals.js';
import { workOf, type Interior, type Member } from './interior.js';
import { dataOf } from './snapshots.js';

const becomeType = 'xstate.serverconn.become';

/** Moves a stand-in to the snapshot that the real thing has reached. XState tells its parent. */
export function become(tree: Interior, member: Member, snapshot: AnySnapshot): void {
  if (snapshot.status === 'error') tree.failed = { work: workOf(member), error: snapshot.error };
  deliver(member.actor, { type: becomeType, snapshot });
}

/** Logic that has the snapshots of the member's own, and does none of its work. */
export function standIn(
  member: Member,
  start: (snapshot: AnySnapshot) => void,
  receive?: (event: AnyEventObject) => void,
): Logic {
  return {
    getInitialSnapshot: (scope, input) => member.source.logic.getInitialSnapshot(scope, input),
    start,
    transition(snapshot, event) {
      if (event.type === becomeType) return event.snapshot as AnySnapshot;
      if (event.type === 'xstate.stop') return { ...snapshot, status: 'stopped', input: undefined };
      receive?.(event);
      return snapshot;
    },
  };
}

/** Stands in for a promise or process, which the effect runner starts after the commit. */
export function invocationStandIn(tree: Interior, member: Member): Logic {
  const start = (snapshot: AnySnapshot) => {
    const data = dataOf(member.source.logic, snapshot);
    member.data = tree.keep(data, `what starts ${tree.titleOf(member)}`);
    member.key = randomUUID();
    member.attempt = tree.firstAttempt;
    tree.invocations.add(member);
    recordStart(tree, member);
  };
  const receive = (event: AnyEventObject) => {
    const text = tree.keep(event, `an event for ${tree.titleOf(member)}`);
    const delivery = { n: ++tree.count, to: member.n, event: text };
    tree.backlog.addDelivery(delivery);
    tree.record({ kind: 'deliver', ...delivery });
  };
  return standIn(member, start, member.source.kind === 'process' ? receive : undefined);
}

export function recordStart(tree: Interior, member: Member): void {
  const { n, actor, parent, source } = member;
  tree.record({
    kind: 'start',
    n,
    key: member.key,
    id: actor.id,
    name: source.src,
    parent: { n: parent!.n, id: parent!.actor.id },
    logic: source.logic,
    isPromise: source.kind === 'promise',
    data: member.data as Encoded,
    attempt: member.attempt!,
  });
}

/** A snapshot of logic other than a machine, from its persisted form. */
export const unpersist = ({ source, actor }: Member, persisted: AnySnapshot) =>
  source.logic.restoreSnapshot?.(persisted, scopeOf(actor)) ?? persisted;

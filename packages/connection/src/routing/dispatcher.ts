import {
  atOnce,
  detached,
  groupBy,
  isReplyAddress,
  nameProblem,
  quote,
  serverOf,
  StatusError,
} from '#base';
import { hasExpired, heartbeat, identityOf, routeOf, RpcMeta_Kind as Kind } from '#wire';
import type { Envelope, Incoming } from '#wire';
import { durableCorrelationPrefix } from '../contract.js';
import type { Environment } from '../environment.js';
import { Sealed } from '../primitives/sealed.js';
import type { Route } from '../route.js';
import { rejection } from './rejection.js';
import type { RouteTable } from './route-table.js';
import type { Routed, Router } from './router.js';
import { describeMismatch, isReadable, versionsRead } from './versions.js';

interface Targets {
  router(name: string): Router;
  isLiveCall(correlationId: string): boolean;
  responses(batch: Sealed<Incoming>): void;
}

/** An envelope's place in its batch, which keeps the decisions in the order of the mail. */
interface Place {
  incoming: Incoming;
  decision: Routed | undefined;
}

/** A router answers before `send` returns. Without an answer the mail must not count as handled. */
function ask(router: Router, batch: Sealed<Incoming>): Routed[] {
  let answer: Routed[] | undefined;
  const listening = router.on('routed', ({ decisions }) => (answer = decisions.open()));
  router.send({ type: 'dispatch', batch });
  listening.unsubscribe();
  if (!answer) throw new Error(`The actor ${router.id} did not answer.`);
  return answer;
}

/** Sorts a batch among the routers and the live calls, and gathers the decisions in order. */
export class Dispatcher {
  readonly counts = { refusedSenders: 0, expired: 0, heartbeats: 0 };
  readonly #accepts: (sender: string) => boolean;

  constructor(
    private readonly env: Environment,
    private readonly routes: RouteTable,
    private readonly targets: Targets,
  ) {
    const { mailbox, remote } = env.settings;
    const { acceptFrom = remote === undefined ? () => true : [remote] } = env.settings;
    const names = Array.isArray(acceptFrom) ? acceptFrom : [];
    const listed = new Set(names.flatMap((name) => [name, serverOf(name, mailbox)]));
    this.#accepts = Array.isArray(acceptFrom) ? (sender) => listed.has(sender) : acceptFrom;
  }

  decide(batch: readonly Incoming[]): Routed[] {
    return detached(() => this.#decide(batch));
  }

  #decide(batch: readonly Incoming[]): Routed[] {
    const now = this.env.clock.now();
    const places = batch.map((incoming): Place => ({ incoming, decision: undefined }));
    for (const [target, group] of groupBy(places, (place) => this.#triage(place, now))) {
      if (!target) continue;
      const batch = new Sealed(group.map(({ incoming }) => incoming));
      if (target === 'calls') this.targets.responses(batch);
      else {
        const decisions = ask(this.targets.router(target.method.name), batch);
        group.forEach((place, index) => (place.decision = decisions[index]));
      }
    }
    return places.map(({ decision }) => decision).filter((decision) => decision !== undefined);
  }

  /** Says who is to have the envelope, or else settles it here. */
  #triage(place: Place, now: number): Route | 'calls' | undefined {
    const { incoming } = place;
    const { envelope, bytes } = incoming;
    const { rpc, sender } = envelope;
    const { settings } = this.env;
    const reject = (
      reason: Parameters<typeof rejection>[1],
      message: string,
      status?: StatusError,
    ) => void (place.decision = rejection(incoming, reason, message, status));

    if ('malformed' in incoming) return reject('UNDECODABLE', 'The bytes are not an envelope.');
    if (isHeartbeat(envelope)) return this.#drop('heartbeats');
    const readable = isReadable(settings, envelope);
    if (rpc?.kind === Kind.RESPONSE && readable) {
      // One that no live call knows may be for a durable call that chose its correlation id.
      if (!isReplyAddress(envelope.recipient) && !this.targets.isLiveCall(rpc.correlationId))
        place.decision = { kind: 'response', envelope, bytes };
      return rpc.correlationId.startsWith(durableCorrelationPrefix) ? undefined : 'calls';
    }
    // Before any other reason, since only this one bounds what a stranger can make us keep.
    const name = routeOf(envelope);
    const route = this.routes.get(name);
    if (!admits(route?.acceptFrom ?? this.#accepts, sender)) {
      this.counts.refusedSenders++;
      return reject('SENDER_REFUSED', `The sender ${quote(sender)} is not in acceptFrom.`);
    }
    if (!readable) {
      const told = `The recipient does not read this version. Its application versions are: ${versionsRead(settings).join(', ')}.`;
      const status = new StatusError('FAILED_PRECONDITION', told);
      return reject('VERSION_MISMATCH', describeMismatch(settings, envelope), status);
    }
    if (rpc?.kind !== Kind.EVENT && rpc?.kind !== Kind.REQUEST) {
      return reject('NO_KIND', 'The envelope is not an event, a request or a response.');
    }
    if (hasExpired(envelope, now)) return this.#drop('expired');
    const problem = identityProblem(envelope);
    if (problem) return reject('UNDECODABLE', problem);
    return route ?? reject('UNROUTED', `There is no route for ${quote(name)}. Add one.`);
  }

  #drop(reason: 'heartbeats' | 'expired'): undefined {
    this.counts[reason]++;
  }
}

const isHeartbeat = ({ rpc }: Envelope) =>
  rpc?.kind === Kind.EVENT && rpc.method === heartbeat.method && rpc.service === heartbeat.service;

/** A predicate that throws, or that answers with a promise, has not said yes. */
function admits(accepts: (sender: string) => unknown, sender: string): boolean {
  try {
    return Boolean(atOnce('acceptFrom', accepts(sender)));
  } catch {
    return false;
  }
}

function identityProblem(envelope: Envelope): string | undefined {
  const { sender, idempotencyKey, msgId, eventSeq } = envelope;
  if (!idempotencyKey && !msgId && !eventSeq) return 'The envelope has no id.';
  const problem = nameProblem(sender) ?? nameProblem(identityOf(envelope));
  return problem && `The sender and the id ${problem}.`;
}

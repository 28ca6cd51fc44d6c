import { telemetry, type Outgoing } from '#protocol';
import { receiptExpiry, type ActorRow, type Changes, type Entry, type Receipt } from '#store';
import type { EventObject } from 'xstate';
import type { ActorAddress, Step } from '../tree/contract.js';
import { typeNamed, type ActorType } from './actor-type.js';
import { replyEntry, requestIdOf, type Asked } from './entries.js';
import type { HostNotice } from './environment.js';
import { Ledger } from './ledger.js';
import type { Result, Update } from './news.js';
import { TurnTrace } from './turn-trace.js';

/** Everything that a turn's steps would do to the world, written down and not yet done. */
export class Draft implements Step {
  readonly services: unknown;
  readonly changes: Changes = {};
  readonly results: Result[] = [];
  readonly updates: Update[] = [];
  readonly notices: HostNotice[] = [];
  /** Undefined without an OpenTelemetry SDK. */
  readonly trace: TurnTrace | undefined;
  /** Roughly how much has been written down. */
  bytes = 0;
  #ledger: Ledger | undefined;
  /** Those of this turn, by sender and id. */
  #receipts: Map<string, Receipt> | undefined;
  #answers: Map<string, Uint8Array> | undefined;

  constructor(
    readonly type: ActorType,
    readonly address: ActorAddress,
    readonly row: ActorRow,
    readonly now: number,
    readonly runsEffects: boolean,
  ) {
    this.services = type.environment.services;
    const sdk = telemetry();
    this.trace = sdk && new TurnTrace(sdk, address);
  }

  get ledger(): Ledger {
    return (this.#ledger ??= new Ledger(this.row.ledger));
  }

  /** Undefined for the usual actor, on which nobody waits. */
  get ledgerInUse(): Ledger | undefined {
    return this.row.ledger === null ? this.#ledger : this.ledger;
  }

  readClock(): number {
    return this.type.environment.store.clock.now();
  }

  add<Part extends keyof Changes>(part: Part, row: NonNullable<Changes[Part]>[number]): void {
    ((this.changes[part] ??= []) as unknown[]).push(row);
  }

  post(envelope: Outgoing): void {
    this.trace?.post(envelope);
    this.bytes += envelope.bytes.length;
    this.add('posted', this.type.environment.wire.outboxRow(envelope));
  }

  tell(to: ActorAddress, event: EventObject, input?: object): void {
    const entry = typeNamed(this.type.siblings, to.actor).eventEntry(to.key, event, input);
    this.bytes += entry.body.length;
    this.add('appended', this.trace?.tell(to, entry) ?? entry);
  }

  emit(event: EventObject): void {
    this.updates.push({ emitted: event });
  }

  answer(owner: ActorAddress, requestId: string, answer: Uint8Array): void {
    const { actor: queue, key } = this.address;
    if (owner.actor !== queue || owner.key !== key) {
      return this.add('appended', replyEntry(owner, requestId, answer));
    }
    if (this.answerTo(requestId)) return;
    (this.#answers ??= new Map()).set(requestId, answer);
    for (const asked of this.ledger.close(requestId)) this.respond(asked, answer);
    const [sender, id] = JSON.parse(requestId) as [string, string];
    const receipt = this.#receipts?.get(`${sender}\0${id}`);
    if (receipt) receipt.answer = answer;
    else this.add('answers', { queue, key, sender, id, answer });
  }

  /** The answer that this turn has given. */
  answerTo(requestId: string): Uint8Array | undefined {
    return this.#answers?.get(requestId);
  }

  respond({ asker }: Asked, answer: Uint8Array): void {
    this.post(this.type.environment.wire.respond(asker, answer, this.now));
  }

  failRequest(requestId: string, error: unknown): void {
    this.answer(this.address, requestId, this.type.environment.wire.failure(error));
  }

  /** The one that this turn has written. */
  receiptFor({ sender, id }: Entry): Receipt | undefined {
    return id === null ? undefined : this.#receipts?.get(`${sender}\0${id}`);
  }

  writeReceipt({ queue, key, sender, id }: Entry, answer: Uint8Array | null = null): void {
    if (id === null) return;
    const expiresAt = receiptExpiry(this.now, this.type.environment.receiptWindowMs);
    const receipt = { queue, key, sender, id, answer, expiresAt };
    (this.#receipts ??= new Map()).set(`${sender}\0${id}`, receipt);
    this.add('receipts', receipt);
  }

  /** A duplicate must be dropped, not turned down, so the commit holds only if this is none. */
  turnDown(entry: Entry): void {
    if (entry.id !== null) this.add('newIds', entry);
  }

  /** Takes a request on, so that it runs once and is answered. Returns its id. */
  openRequest(entry: Entry, asked: Asked): string {
    const requestId = requestIdOf(entry.sender, entry.id!);
    this.writeReceipt(entry);
    this.ledger.ask(requestId, asked);
    return requestId;
  }
}

import { telemetry } from '#protocol';
import { receiptExpiry, unscopedId } from '#store';
import type { ActorRow, Changes, Entry, Receipt } from '#store';
import type { EventObject } from 'xstate';
import type { ActorAddress, Posted, Step } from '../tree/contract.js';
import { typeNamed, type ActorType } from './actor-type.js';
import { replyEntry, requestIdOf, type Asked } from './entries.js';
import type { HostNotice } from './environment.js';
import { Ledger } from './ledger.js';
import type { Result, Update } from './news.js';
import { TurnTrace } from './turn-trace.js';

/** The id under which format 1 would have stored this receipt, if that is another. Only mail has a sender. */
const formerIdOf = (sender: string, id: string) => (sender === '' ? undefined : unscopedId(id));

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

  post(envelope: Posted): void {
    if (envelope.namedCall) this.add('namedCalls', envelope.namedCall);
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
    if (this.type.environment.wire.asksAgain(answer))
      this.#withdraw({ queue, key, sender, id }, receipt);
    else if (receipt) receipt.answer = answer;
    else this.add('answers', { queue, key, sender, id, answer });
  }

  /** Leaves a request without a receipt, so that it is taken afresh when it comes again. */
  #withdraw(request: Omit<Receipt, 'answer' | 'expiresAt'>, ofThisTurn: Receipt | undefined): void {
    if (!ofThisTurn) return this.add('withdrawnReceipts', request);
    this.#receipts!.delete(`${request.sender}\0${request.id}`);
    this.changes.receipts = this.changes.receipts!.filter((receipt) => receipt !== ofThisTurn);
    this.add('newIds', request);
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
    if (id === null || !this.#receipts) return undefined;
    const unscoped = formerIdOf(sender, id);
    return (
      this.#receipts.get(`${sender}\0${id}`) ??
      (unscoped === undefined ? undefined : this.#receipts.get(`${sender}\0${unscoped}`))
    );
  }

  writeReceipt({ queue, key, sender, id }: Entry, answer: Uint8Array | null = null): void {
    if (id === null) return;
    const expiresAt = receiptExpiry(this.now, this.type.environment.receiptWindowMs);
    const receipt = { queue, key, sender, id, answer, expiresAt };
    (this.#receipts ??= new Map()).set(`${sender}\0${id}`, receipt);
    this.add('receipts', receipt);
    this.#betOnFormerId(receipt);
  }

  /** A duplicate must be dropped, not turned down, so the commit holds only if this is none. */
  turnDown(entry: Entry): void {
    if (entry.id === null) return;
    this.add('newIds', entry);
    this.#betOnFormerId(entry);
  }

  #betOnFormerId({ queue, key, sender, id }: Pick<Entry, 'queue' | 'key' | 'sender' | 'id'>): void {
    const former = formerIdOf(sender, id!);
    if (former !== undefined) this.add('newIds', { queue, key, sender, id: former });
  }

  /** Takes a request on, so that it runs once and is answered. Returns its id. */
  openRequest(entry: Entry, asked: Asked): string {
    const requestId = requestIdOf(entry.sender, entry.id!);
    this.writeReceipt(entry);
    this.#answers?.delete(requestId);
    this.ledger.ask(requestId, asked);
    return requestId;
  }
}

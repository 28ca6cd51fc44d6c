import { formerIdOf } from '#base';
import { asksAgain, failureAnswer } from '#wire';
import type { Step } from '../machine/contract.js';
import type { Entry, Receipt } from '../records.js';
import type { Wire } from './actor-type.js';
import { requestIdOf, type Asked } from './entries.js';
import { Ledger } from './ledger.js';
import type { TurnResult } from './result.js';

/** One turn's side of "exactly once": the ids that it takes, and the requests that it opens and answers. */
export class Receipts {
  #ledger: Ledger | undefined;
  /** Those of this turn, by sender and id. */
  #written: Map<string, Receipt> | undefined;
  #answers: Map<string, Uint8Array> | undefined;

  constructor(
    private readonly result: TurnResult,
    private readonly wire: Wire,
    private readonly outbox: Pick<Step, 'post'>,
  ) {}

  get ledger(): Ledger {
    return (this.#ledger ??= new Ledger(this.result.before.ledger));
  }

  /** Undefined for the usual actor, on which nobody waits. */
  get ledgerInUse(): Ledger | undefined {
    return this.result.before.ledger === null ? this.#ledger : this.ledger;
  }

  /** The receipt that this turn has written for the entry's id. Those of earlier turns come with the entry. */
  find({ sender, id }: Entry): Receipt | undefined {
    if (id === null || !this.#written) return undefined;
    return (
      this.#written.get(`${sender}\0${id}`) ??
      this.#written.get(`${sender}\0${formerIdOf(sender, id) ?? id}`)
    );
  }

  write({ sender, id }: Entry, answer: Uint8Array | null = null): void {
    if (id === null) return;
    const receipt = { sender, id, answer };
    (this.#written ??= new Map()).set(`${sender}\0${id}`, receipt);
    this.result.receipts.push(receipt);
  }

  /** For an entry that is turned down and leaves no receipt. If its id has one, the turn is made again and drops it. */
  assumeNew({ sender, id }: Pick<Entry, 'sender' | 'id'>): void {
    if (id !== null) this.result.assumes.newIds.push({ sender, id });
  }

  /** Takes a request on, so that it runs once and is answered. Returns its id. */
  open(entry: Entry, asked: Asked): string {
    const requestId = requestIdOf(entry.sender, entry.id!);
    this.write(entry);
    this.#answers?.delete(requestId);
    this.ledger.ask(requestId, asked);
    return requestId;
  }

  /** For a request that has come again: it gets the answer that was given, or waits for it with the first. */
  join({ sender, id }: Entry, asked: Asked, stored: Uint8Array | null | undefined): void {
    const requestId = requestIdOf(sender, id!);
    const answer = stored ?? this.#answers?.get(requestId);
    if (answer) this.#respond(asked, answer);
    else this.ledger.ask(requestId, asked);
  }

  /** The first answer stands. One that says "ask again" is sent, and leaves the request without a receipt. */
  answer(requestId: string, answer: Uint8Array): void {
    const { result } = this;
    if (this.#answers?.has(requestId)) return;
    (this.#answers ??= new Map()).set(requestId, answer);
    for (const asked of this.ledger.close(requestId)) this.#respond(asked, answer);
    const [sender, id] = JSON.parse(requestId) as [string, string];
    const kept = asksAgain(answer) ? null : answer;
    const receipt = this.#written?.get(`${sender}\0${id}`);
    if (!receipt) return void result.answers.push({ sender, id, answer: kept });
    receipt.answer = kept;
    if (kept) return;
    this.#written!.delete(`${sender}\0${id}`);
    result.receipts = result.receipts.filter((each) => each !== receipt);
    this.assumeNew(receipt);
  }

  fail(requestId: string, error: unknown): void {
    this.answer(requestId, failureAnswer(error));
  }

  #respond({ asker }: Asked, answer: Uint8Array): void {
    this.outbox.post(this.wire.respond(asker, answer, this.result.now));
  }
}

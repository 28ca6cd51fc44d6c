import { storable, telemetry } from '#base';
import type { EventObject, StateValue } from 'xstate';
import type { Posted, Step, TreeInput } from '../machine/contract.js';
import { isHousekeeping } from '../machine/effect.js';
import type { Tree } from '../machine/tree.js';
import { historyLimit, type ActorAddress, type ActorStatus } from '../records.js';
import type { ActorState } from './actor-state.js';
import { typeNamed, type ActorType } from './actor-type.js';
import { replyEntry } from './entries.js';
import { Receipts } from './receipts.js';
import type { SavedSnapshot, TurnResult } from './result.js';
import { TurnTrace } from './trace.js';

/** A turn under way. It steps the tree, and writes down in `result` all that the steps would do. */
export class Turn implements Step {
  readonly type: ActorType;
  readonly address: ActorAddress;
  readonly now: number;
  readonly runsEffects: boolean;
  readonly services: unknown;
  readonly result: TurnResult;
  readonly receipts: Receipts;
  /** Roughly how much has been written down. */
  bytes = 0;
  // These three are ahead of the row, as the tree is.
  status: ActorStatus;
  state: string | null;
  historyLength: number;
  #value: StateValue | undefined;
  /** Undefined while the tree is ahead of it. */
  #snapshot: string | null | undefined;
  #machineVersion: number;
  /** Watchers have not seen the latest step. */
  #unannounced = false;

  constructor(
    readonly actor: ActorState,
    public tree: Tree | undefined,
    readonly readClock: () => number,
  ) {
    const { type, address, row } = actor;
    const sdk = telemetry();
    this.type = type;
    this.address = address;
    this.now = readClock();
    this.runsEffects = actor.runsEffects;
    this.services = type.application.wire;
    // prettier-ignore
    this.result = {
      address, now: this.now, before: row, row, tree, trace: sdk && new TurnTrace(sdk, address),
      consumed: [], receipts: [], answers: [], envelopes: [], entries: [], deadLetters: [], history: [],
      assumes: { newIds: [] }, effects: [], replies: [], updates: [], watchers: [], notices: [], taken: [],
    };
    this.receipts = new Receipts(this.result, type.application.wire, this);
    this.status = row.status;
    this.state = row.state;
    this.historyLength = row.historyLength;
    this.#snapshot = row.snapshot;
    this.#machineVersion = row.machineVersion;
    this.#value = tree?.changedByRestore ? undefined : tree?.value;
  }

  get name(): string {
    return this.type.describe(this.address.key);
  }

  /** It has begun an effect whose sends must come before any further input. */
  get mustActFirst(): boolean {
    const { tree } = this;
    if (!tree || !this.runsEffects) return false;
    return tree.maySendAtOnce('start') || (tree.maySendAtOnce('act') && !this.actor.awaitsAction);
  }

  post(envelope: Posted): void {
    this.result.trace?.post(envelope);
    this.bytes += envelope.bytes.length;
    this.result.envelopes.push(envelope);
  }

  tell(to: ActorAddress, event: EventObject, input?: object): void {
    const entry = typeNamed(this.type.application.types, to.actor).eventEntry(to.key, event, input);
    this.bytes += entry.body.length;
    this.result.entries.push(this.result.trace?.tell(to, entry) ?? entry);
  }

  emit(event: EventObject): void {
    this.result.updates.push({ emitted: event });
  }

  answer(owner: ActorAddress, requestId: string, answer: Uint8Array): void {
    if (owner.actor === this.address.actor && owner.key === this.address.key)
      this.receipts.answer(requestId, answer);
    else this.result.entries.push(replyEntry(owner, requestId, answer));
  }

  create(savedInput: string | undefined): void {
    const { definition, application } = this.type;
    const input = savedInput === undefined ? {} : (application.codec.decode(savedInput) as object);
    this.result.trace?.beginStep();
    this.tree = definition.create({ ...input, key: this.address.key }, this, this.actor.port);
    this.#catchUp();
    this.#unannounced = true;
    if (savedInput !== undefined) this.#changed();
  }

  /** False if nothing took the input. `event` is the saved event, where the input is one. */
  step(input: TreeInput, label: string, event?: string): boolean {
    const { tree, type, result } = this;
    if (!tree) return false;
    result.trace?.beginStep(input);
    const accepted = tree.step(input, this);
    // An outside event that the root ignores is judged by our caller, who knows who waits for it.
    for (const ignored of tree.ignored) {
      if (ignored.route !== '' || input.kind !== 'event')
        result.assumes.deployments = type.deployments.checkNewer(ignored);
    }
    const moved = this.#catchUp();
    result.trace?.describeStep(label, accepted, this.state);
    const { history } = type.settings;
    const isNotable =
      moved || input.kind === 'skip' || (event !== undefined && (history || !accepted));
    if (history !== false && isNotable)
      this.#addHistory(label, accepted, history || !accepted ? event : undefined);
    if (moved || (accepted && !isHousekeeping(input))) this.#changed();
    return accepted;
  }

  /** What remains of a finished actor is a tombstone, so that a late event does not make it again. */
  retire(): void {
    this.result.history = [];
    this.result.trimHistoryTo = this.historyLength;
    this.tree = undefined;
    this.status = 'retired';
    this.#snapshot = null;
  }

  /** Throws if the tree holds something that cannot be stored. */
  save(): SavedSnapshot | undefined {
    if (this.#snapshot === undefined) {
      this.#snapshot = this.type.saveTree(this.tree!);
      this.#machineVersion = this.type.settings.version;
      this.bytes += this.#snapshot.length;
    }
    return this.#snapshot === null
      ? undefined
      : { snapshot: this.#snapshot, machineVersion: this.#machineVersion };
  }

  /** Shows watchers the snapshot as it is now. */
  announce(): void {
    const saved = this.save();
    if (!saved) return;
    this.#unannounced = false;
    this.result.updates.push({ saved });
  }

  /** The last snapshot is always announced, for a watcher who arrives during the commit. */
  saveLast(): SavedSnapshot | undefined {
    if (this.#unannounced) this.announce();
    return this.save();
  }

  #changed(): void {
    this.#unannounced = true;
    if (this.actor.isWatched || this.receipts.ledgerInUse?.watchers.size) this.announce();
  }

  /** Notes where a step has left the tree. True if its state has changed. */
  #catchUp(): boolean {
    const { status, value } = this.tree!;
    this.status = status;
    this.#snapshot = undefined;
    if (value === this.#value) return false;
    this.#value = value;
    const before = this.state;
    this.state = JSON.stringify(value);
    return this.state !== before;
  }

  #addHistory(type: string, accepted: boolean, event: string | null = null): void {
    const { result, now: at } = this;
    const n = ++this.historyLength;
    this.bytes += event?.length ?? 0;
    result.history.push({ n, at, type: storable(type), state: this.state!, accepted, event });
    if (n > historyLimit && n % (historyLimit / 2) === 0) result.trimHistoryTo = n - historyLimit;
  }
}

import { historyLimit, storable, type ActorRow } from '#store';
import type { StateValue } from 'xstate';
import { isHousekeeping, type EffectPort } from '../effects/effect.js';
import type { TreeInput } from '../tree/contract.js';
import type { Tree } from '../tree/tree.js';
import type { Draft } from './draft.js';
import type { SavedSnapshot } from './news.js';

/** Steps an actor's tree, and keeps its snapshot, state and history up to date. */
export class Stepper {
  status: ActorRow['status'];
  /** The state value, as JSON. */
  state: string | null;
  historyLength: number;
  #value: StateValue | undefined;
  /** Undefined while the tree is ahead of it. */
  #snapshot: string | null | undefined;
  #machineVersion: number;
  /** Watchers have not seen the latest step. */
  #unannounced = false;

  constructor(
    private readonly draft: Draft,
    public tree: Tree | undefined,
    private readonly port: EffectPort,
    /** Save after every step: someone in this process is watching. */
    private readonly stepwise: boolean,
  ) {
    const { row } = draft;
    this.status = row.status;
    this.state = row.state;
    this.historyLength = row.historyLength;
    this.#snapshot = row.snapshot;
    this.#machineVersion = row.machineVersion;
    this.#value = tree?.changedByRestore ? undefined : tree?.value;
  }

  get value(): StateValue | undefined {
    return this.tree?.value;
  }

  create(savedInput: string | undefined): void {
    const { type, address } = this.draft;
    const input =
      savedInput === undefined ? {} : (type.environment.codec.decode(savedInput) as object);
    this.draft.trace?.beginStep();
    this.tree = type.definition.create({ ...input, key: address.key }, this.draft, this.port);
    this.#afterStep();
    this.#unannounced = true;
    if (savedInput !== undefined) this.#changed();
  }

  /** False if nothing took the input. `event` is the saved event, where the input is one. */
  step(input: TreeInput, label: string, event?: string): boolean {
    if (!this.tree) return false;
    this.draft.trace?.beginStep(input);
    const accepted = this.tree.step(input, this.draft);
    // An outside event to the root is its turn's to judge, which knows who waits for it.
    for (const ignored of this.tree.ignored) {
      if (ignored.route !== '' || input.kind !== 'event')
        this.draft.changes.deploymentsSeen = [this.draft.type.deployed.checkNewer(ignored)];
    }
    const moved = this.#afterStep();
    this.draft.trace?.describeStep(label, accepted, this.state);
    const { history } = this.draft.type.settings;
    const notable =
      moved || input.kind === 'skip' || (event !== undefined && (history || !accepted));
    if (history !== false && notable) {
      this.#record(label, accepted, history || !accepted ? event : undefined);
    }
    if (moved || (accepted && !isHousekeeping(input))) this.#changed();
    return accepted;
  }

  /** The earliest, if it is due. */
  fireTimer(): void {
    const { now, row } = this.draft;
    if (row.status === 'done' && this.status === 'done') this.#retireIfDue();
    else if ((this.tree?.wakeAt ?? Infinity) <= now)
      this.step({ kind: 'timer', until: now }, '(timer)');
  }

  saved(): SavedSnapshot | undefined {
    const { type } = this.draft;
    if (this.#snapshot === undefined) {
      this.#snapshot = type.saveTree(this.tree!);
      this.#machineVersion = type.settings.version;
      this.draft.bytes += this.#snapshot.length;
    }
    return this.#snapshot === null
      ? undefined
      : { snapshot: this.#snapshot, machineVersion: this.#machineVersion };
  }

  /** Shows watchers the snapshot as it is now. */
  announce(): void {
    const saved = this.saved();
    if (!saved) return;
    this.#unannounced = false;
    this.draft.updates.push({ saved });
  }

  /** Ends the turn with a saved snapshot, which a watcher who has only just arrived sees too. */
  finish(): SavedSnapshot | undefined {
    if (this.#unannounced) this.announce();
    return this.saved();
  }

  #changed(): void {
    this.#unannounced = true;
    if (this.stepwise || this.draft.ledgerInUse?.watchers.size) this.announce();
  }

  /** True if the state has changed. */
  #afterStep(): boolean {
    const { status, value } = this.tree!;
    this.status = status;
    this.#snapshot = undefined;
    if (value === this.#value) return false;
    this.#value = value;
    const before = this.state;
    this.state = JSON.stringify(value);
    return this.state !== before;
  }

  #record(type: string, accepted: boolean, event: string | undefined): void {
    const { draft } = this;
    const n = ++this.historyLength;
    draft.bytes += event?.length ?? 0;
    draft.add('history', {
      actor: draft.address.actor,
      key: draft.address.key,
      n,
      at: draft.now,
      type: storable(type),
      state: this.state!,
      accepted,
      event: event ?? null,
    });
    if (n > historyLimit && n % (historyLimit / 2) === 0)
      draft.add('trimmedHistory', { ...draft.address, upTo: n - historyLimit });
  }

  /** What remains is a tombstone, so that a late event does not make the actor again. */
  #retireIfDue(): void {
    const { row, now, ledger, type, changes } = this.draft;
    if (row.busy || (ledger.finishedAt ?? now) + (type.settings.retainDoneMs ?? Infinity) > now)
      return;
    changes.history = [];
    this.tree = undefined;
    this.status = 'retired';
    this.#snapshot = null;
    this.draft.add('trimmedHistory', { ...this.draft.address, upTo: this.historyLength });
  }
}

import { checkName, withWaitOptions } from '#base';
import type { ActorAddress, ActorRow, ActorType, Host, SavedSnapshot } from '#durable';
import type { InboxGauge } from '#mail';
import type { Store } from '#store';
import type { AnyStateMachine } from 'xstate';
import type { Committed, WaitOptions } from './types.js';

export type Snapshot = Committed<AnyStateMachine>;

export interface HandleContext {
  type: ActorType;
  host: Host;
  store: Store;
  inbox: InboxGauge;
}

/** The actor that a handle stands for, with what each of the handle's methods needs. */
export class Target {
  readonly address: ActorAddress;

  constructor(
    readonly context: HandleContext,
    key: string,
  ) {
    checkName('key', key);
    this.address = { actor: context.type.name, key };
  }

  get name(): string {
    return this.context.type.describe(this.address.key);
  }

  wait<T>(options: WaitOptions | undefined, work: () => Promise<T>): Promise<T> {
    const { store } = this.context;
    store.assertUsable();
    return withWaitOptions(store.clock, options, work, this);
  }

  view({
    snapshot,
    machineVersion,
    previous,
  }: SavedSnapshot & Pick<ActorRow, 'previous'>): Snapshot {
    return this.context.type.definition.view(snapshot, machineVersion, previous) as Snapshot;
  }
}

import { checkOptionNames, refuseOptions, waitOptions } from '#base';
import { deleteActor, pauseActor, readHistory, resumeActor, topics, type Sql } from '#store';
import type { AnyStateMachine, EventObject, StateValue } from 'xstate';
import { apply, cancel, create, send } from './sending.js';
import { Target, type HandleContext, type Snapshot } from './target.js';
import type { Abortable, ActorHandle, HistoryEntry, SendOptions, WaitOptions } from './types.js';
import { on, subscribe, waitFor } from './watching.js';

export class Handle implements ActorHandle<AnyStateMachine> {
  readonly #target: Target;

  constructor(
    context: HandleContext,
    readonly key: string,
  ) {
    this.#target = new Target(context, key);
  }

  create(input?: object, options?: SendOptions & WaitOptions) {
    return create(this.#target, input, options);
  }

  send(event: EventObject, options?: SendOptions & { delayMs?: number | undefined }) {
    return send(this.#target, event, options);
  }

  apply(event: EventObject, options?: Pick<SendOptions, 'id'> & WaitOptions) {
    return apply(this.#target, event, options);
  }

  cancel(id: string, options?: Abortable) {
    return cancel(this.#target, id, options);
  }

  waitFor(predicate: (snapshot: Snapshot) => boolean, options?: WaitOptions) {
    return waitFor(this.#target, predicate, options);
  }

  subscribe(listener: (snapshot: Snapshot) => void, options?: unknown) {
    refuseOptions('subscribe', options);
    return subscribe(this.#target, listener);
  }

  on(type: string, listener: (event: never) => void, options?: unknown) {
    refuseOptions('on', options);
    return on(this.#target, type, listener);
  }

  async getSnapshot(options?: Abortable): Promise<Snapshot | undefined> {
    checkOptionNames('getSnapshot', options, waitOptions);
    const { row } = await this.#target.wait(options, () =>
      this.#target.context.store.readActor(this.#target.address),
    );
    return row?.snapshot ? this.#target.view({ ...row, snapshot: row.snapshot }) : undefined;
  }

  async history(options?: Abortable): Promise<HistoryEntry[]> {
    checkOptionNames('history', options, waitOptions);
    const { store, type } = this.#target.context;
    const rows = await this.#target.wait(options, () =>
      store.query((sql) => readHistory(sql, type.name, this.key)),
    );
    return rows.map(({ at, state, accepted, event, ...row }) => ({
      at: new Date(at),
      type: row.type,
      value: JSON.parse(state) as StateValue,
      accepted,
      ...(event !== null && { event: type.definition.loadEvent(event) }),
    }));
  }

  async pause(options?: Abortable): Promise<void> {
    checkOptionNames('pause', options, waitOptions);
    return this.#control(options, (sql, now) => pauseActor(sql, this.#target.address, now));
  }

  async resume(options?: Abortable & { skip?: boolean }): Promise<void> {
    checkOptionNames('resume', options, ['skip', ...waitOptions]);
    return this.#control(options, (sql) =>
      resumeActor(sql, this.#target.address, { skip: options?.skip }),
    );
  }

  async delete(options?: Abortable): Promise<void> {
    checkOptionNames('delete', options, waitOptions);
    return this.#control(options, (sql, now) => deleteActor(sql, this.#target.address, now));
  }

  async #control(
    options: Abortable | undefined,
    change: (sql: Sql, now: number) => Promise<unknown>,
  ): Promise<void> {
    const { host, store, type } = this.#target.context;
    await this.#target.wait(options, async () => {
      await host.flush(this.#target.address);
      await store.query((sql) => change(sql, store.clock.now()));
      store.hints.announce(topics.control(type.name), this.key);
      await host.flush(this.#target.address);
    });
  }
}

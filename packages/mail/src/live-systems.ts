import type { LiveActors } from '#connection';
import type { AnyActorRef, EventObject } from 'xstate';

export type System = AnyActorRef['system'];

/** The actor system that has invoked `fromRuntime`, whose actors `systemId` routes reach. */
export class LiveSystems implements LiveActors {
  onChange = () => {};
  #system: System | undefined;
  readonly #waiting = new Set<() => void>();
  #births: { unsubscribe(): void } | undefined;

  get attached(): boolean {
    return this.#system !== undefined;
  }

  attach(system: System): void {
    this.#births?.unsubscribe();
    this.#births = undefined;
    this.#system = system;
    this.#lookAgain();
    this.onChange();
  }

  async deliver(systemId: string, event: EventObject, signal: AbortSignal): Promise<boolean> {
    for (;;) {
      signal.throwIfAborted();
      const actor = this.#system?.get(systemId) as AnyActorRef | undefined;
      const snapshot = actor?.getSnapshot() as
        { status: string; can?(event: EventObject): boolean } | undefined;
      if (actor && snapshot?.status === 'active') {
        const taken = snapshot.can?.(event) ?? true;
        actor.send(event);
        return taken;
      }
      await this.#nextActor(signal);
    }
  }

  /** Inspecting a system costs every one of its steps, so it lasts only while mail waits. */
  #nextActor(signal: AbortSignal): Promise<void> {
    this.#births ??= this.#system?.inspect(({ type }) => {
      if (type === '@xstate.actor') this.#lookAgain();
    });
    return new Promise((resolve) => {
      const wake = () => {
        signal.removeEventListener('abort', wake);
        this.#waiting.delete(wake);
        resolve();
      };
      signal.addEventListener('abort', wake);
      this.#waiting.add(wake);
    });
  }

  #lookAgain(): void {
    this.#births?.unsubscribe();
    this.#births = undefined;
    for (const wake of this.#waiting) wake();
  }
}

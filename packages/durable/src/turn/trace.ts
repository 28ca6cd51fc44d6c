import type { Operation, Telemetry } from '#base';
import { traceSend, type Outgoing } from '#wire';
import type { TreeInput } from '../machine/contract.js';
import { isHousekeeping, type Effect } from '../machine/effect.js';
import type { ActorAddress, Entry } from '../records.js';
import { metaOf, withTrace } from './entries.js';

/** The spans of one turn. They end only when it commits, so a turn that is thrown away shows nothing. */
export class TurnTrace {
  readonly #steps: Operation[] = [];
  readonly #sends: Operation[] = [];
  #input: Entry | string | undefined;
  /** The span of the current input, once that has reached the machine. */
  #step: Operation | undefined;

  constructor(
    private readonly telemetry: Telemetry,
    private readonly address: ActorAddress,
  ) {}

  /** What follows is for this input. */
  take(input: Entry | string): void {
    if (input !== this.#input) this.#step = undefined;
    this.#input = input;
  }

  /** Without an input, the actor is being created. The host's housekeeping gets no span. */
  beginStep(input?: TreeInput): void {
    if (this.#step || (input && isHousekeeping(input))) return;
    this.#step = this.telemetry.step(this.address, this.#context);
    this.#steps.push(this.#step);
  }

  describeStep(type: string, accepted: boolean, state: string | null): void {
    this.#step?.describe({
      'serverconn.event.type': type,
      'serverconn.event.accepted': accepted,
      'serverconn.actor.state': state ?? undefined,
    });
  }

  /** It stamps the envelope in place, so a durable call that is sent again stays in its trace. */
  post(envelope: Outgoing): void {
    this.#sends.push(traceSend(envelope, this.#context)!);
  }

  tell(to: ActorAddress, entry: Entry): Entry {
    const sending = this.telemetry.sendToActor('send', to, this.#context);
    this.#sends.push(sending);
    return withTrace(entry, sending.traceparent);
  }

  committed(): void {
    for (const operation of [...this.#sends, ...this.#steps]) operation.end();
  }

  /** Effects are known by turn, not by step. After several steps they get no parent, not a wrong one. */
  runEffects(effects: readonly Effect[], runner: { run(effects: Effect[]): void }): void {
    const { telemetry } = this;
    const context = this.#steps.length === 1 ? this.#steps[0]!.context : undefined;
    // An action may wait behind those of other turns.
    const bound = effects.map((effect) =>
      effect.kind === 'act' ? { ...effect, run: telemetry.bind(effect.run, context) } : effect,
    );
    telemetry.bind(() => runner.run(bound), context)();
  }

  get #context() {
    const carried = typeof this.#input === 'object' ? metaOf(this.#input).trace : undefined;
    return this.#step?.context ?? this.telemetry.contextOf(carried);
  }
}

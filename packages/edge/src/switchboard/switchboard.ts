import { defaultBackoff, isReplyAddress, keepTrying } from '#base';
import { routeName, RpcMeta_Kind as Kind, type Refusal } from '#wire';
import type { Labelled } from '../mail/label.js';
import { storeAll } from '../mail/storage.js';
import type { Monitor } from '../monitor.js';
import type { EdgeSettings } from '../options.js';
import type { Mailboxes } from '../storage/mailboxes.js';
import type { DirectCalls } from './direct-calls.js';
import type { Outlet } from './outlet.js';

/** A linked process, as others reach it. */
export interface Line {
  readonly mailbox: string;
  readonly address: string;
  /** Rises with each stream that is opened on this edge. */
  readonly serial: number;
  readonly outlet: Outlet;
  readonly calls: DirectCalls;
  takesCalls(route: string): boolean;
  repeatAck(): void;
  end(refusal: Refusal): void;
}

/** Passes calls and responses straight to the processes that are linked to this edge. */
export class Switchboard {
  readonly #byAddress = new Map<string, Line>();
  readonly #byMailbox = new Map<string, { lines: Line[]; turn: number }>();

  constructor(
    private readonly settings: EdgeSettings,
    private readonly mailboxes: Mailboxes,
    private readonly monitor: Monitor,
    private readonly signal: AbortSignal,
  ) {}

  lineAt(address: string): Line | undefined {
    return this.#byAddress.get(address);
  }

  get lines(): Iterable<Line> {
    return this.#byAddress.values();
  }

  add(line: Line): void {
    this.#byAddress.set(line.address, line);
    const group = this.#byMailbox.get(line.mailbox) ?? { lines: [], turn: 0 };
    group.lines.push(line);
    this.#byMailbox.set(line.mailbox, group);
  }

  remove(line: Line): void {
    this.#byAddress.delete(line.address);
    const { lines } = this.#byMailbox.get(line.mailbox)!;
    lines.splice(lines.indexOf(line), 1);
    if (lines.length === 0) this.#byMailbox.delete(line.mailbox);
    void this.#deliverAnew(line.calls.takeAll());
  }

  /** False means that the envelope must be stored. */
  passReply(reply: Labelled): boolean {
    const outlet = this.#byAddress.get(reply.recipient)?.outlet;
    if (!outlet || outlet.congested) return false;
    outlet.pass(reply.bytes);
    this.monitor.passed(reply);
    return true;
  }

  /** For an envelope from a link. False means that it must be stored. */
  passCall(call: Labelled): boolean {
    if (call.kind !== Kind.REQUEST || !isReplyAddress(call.replyTo)) return false;
    const group = this.#byMailbox.get(call.recipient);
    if (!group) return false;
    const route = routeName(call.service, call.method);
    for (let left = group.lines.length; left > 0; left--) {
      group.turn = (group.turn + 1) % group.lines.length;
      const line = group.lines[group.turn]!;
      if (!line.takesCalls(route) || line.calls.full || line.outlet.congested) continue;
      const { clock, limits } = this.settings;
      const now = clock.now();
      line.outlet.pass(line.calls.remember(call, call.expiresAtMs || now + limits.replyTtlMs, now));
      this.monitor.passed(call);
      return true;
    }
    return false;
  }

  /** When the edge itself stops, the callers lose their links too, and send again. */
  async #deliverAnew(calls: Labelled[]) {
    const { settings, mailboxes, monitor } = this;
    const { clock } = settings;
    const deliver = async () => {
      calls = calls.filter((call) => call.expiresAtMs > clock.now() && !this.passCall(call));
      if (calls.length === 0) return;
      const refusals = await storeAll({ settings, mailboxes, monitor }, calls);
      calls = calls.filter((_, index) => refusals[index]);
      if (calls.length > 0) throw new Error('Some calls were refused.');
    };
    const retrying = { clock, backoff: defaultBackoff, signal: this.signal };
    await keepTrying(retrying, deliver).catch(() => {});
  }
}

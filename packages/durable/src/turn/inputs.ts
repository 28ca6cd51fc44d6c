import type { Codec } from '../codec/codec.js';
import type { TreeInput } from '../machine/contract.js';
import type { ActionFailure } from '../machine/effect.js';
import { inspectSaved } from '../machine/inspect-saved.js';
import type { Tree } from '../machine/tree.js';
import type { ActorRow, Entry, WaitingEntry, Work } from '../records.js';
import { fromBase64, metaOf } from './entries.js';

/** One thing for a turn to take. The first three are steps, and the rest is the host's housekeeping. */
export type Input = (
  | { kind: 'stored'; entry: WaitingEntry }
  /** From a caller or an effect in this process. It skips the inbox. */
  | { kind: 'unstored'; entry: Entry }
  /** Fires the earliest timer, if that is due. */
  | { kind: 'timer' }
  /** Says which actions have run. It has a `seq` if it is in the inbox. */
  | { kind: 'acknowledgement'; entry: Entry & Partial<WaitingEntry> }
  /** Starts the unfinished effects again, as after a crash, and whatever a deploy has added. */
  | { kind: 'recover' }
  /** An action of a child machine has failed for good, which an `onError` may take. */
  | { kind: 'childFailed'; failure: ActionFailure }
  /** For the effect or call that is at fault: run it again, stop waiting for it, or go on without it. */
  | { kind: 'retry' | 'overdue' | 'skip' }
) & {
  /** Postgres has refused to store this input's step, so it fails as if it had thrown this. */
  commitFailure?: { error: unknown };
};

export const isStep = ({ kind }: Input) =>
  kind === 'stored' || kind === 'unstored' || kind === 'timer';

export const includes = (inputs: readonly Input[], kind: Input['kind']) =>
  inputs.some((input) => input.kind === kind);

/** What an entry from one of the actor's effects or calls has to tell its tree. */
export function reportIn(entry: Entry, codec: Codec): TreeInput | undefined {
  const { kind, body, sender } = entry;
  if (kind === 'input' || kind === 'progress') return codec.decode(body) as TreeInput;
  if (kind !== 'response') return undefined;
  return { kind, callId: metaOf(entry).callId!, sender, response: fromBase64(body) };
}

/** What to call an input when it is at fault. The end of an effect that is at fault goes by that effect. */
export function workOf(input: Input, { fault }: ActorRow, tree: Tree | undefined): Work {
  if (input.kind === 'recover') return { kind: 'snapshot' };
  if (input.kind === 'childFailed') return input.failure.work;
  if (input.kind === 'timer') return tree?.nextTimer ?? { kind: 'timer' };
  if ('entry' in input && fault?.n === undefined) {
    const entry: Entry & { seq?: number } = input.entry;
    return { kind: 'event', name: typeOf(entry), seq: entry.seq };
  }
  const { kind, name, n } = fault!;
  return { kind, name, n };
}

/** Read without the user's codecs, which may be what is at fault. */
function typeOf({ kind, body }: Entry): string | undefined {
  try {
    return kind === 'event' ? (inspectSaved(body) as { type: string }).type : undefined;
  } catch {
    return undefined;
  }
}

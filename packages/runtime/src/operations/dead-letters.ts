import { checkName, checkOptionNames, parseOptions, waitOptions, withWaitOptions } from '#base';
import type { Codec } from '#durable';
import {
  discardDeadLetter,
  listDeadLetters,
  retryDeadLetter,
  type DeadLetterRow,
  type Sql,
  type Store,
} from '#store';
import * as v from 'valibot';
import { pageOptions, searchText } from '../actors/actors.js';
import type { Abortable, Page, PageOptions } from '../actors/types.js';

/** A message that could not be delivered. */
export interface DeadLetter {
  id: string;
  /** A stable name for the cause, such as `UNROUTED`. */
  reason: string;
  message: string;
  createdAt: Date;
  /** Empty for what came from this application. */
  sender: string;
  /** For mail: `<service>/<method>`, and the encoded `mailbox.v1.Envelope`. */
  route?: string;
  envelope?: Uint8Array;
  /** For mail that the edge refused. */
  recipient?: string;
  /** For an actor's event. */
  actor?: string;
  key?: string;
  event?: unknown;
}

/** The messages that could not be delivered. They are kept until retried or discarded. */
export interface DeadLetters {
  /** Oldest first. */
  list(filter?: PageOptions & { reason?: string | undefined }): Promise<Page<DeadLetter>>;
  /** Sends it on from where it stopped. False if there is no such dead letter. */
  retry(id: string, options?: Abortable): Promise<boolean>;
  /** Deletes it for good. False if there is no such dead letter. */
  discard(id: string, options?: Abortable): Promise<boolean>;
}

const listOptions = v.strictObject({
  ...pageOptions,
  after: v.optional(
    v.pipe(
      v.string(),
      v.regex(/^\d{1,15}$/, 'must be the "next" of an earlier page'),
      v.transform(Number),
    ),
  ),
  reason: searchText,
});

export function deadLettersOf(store: Store, codec: Codec): DeadLetters {
  const query = <T>(options: Abortable | undefined, run: (sql: Sql) => Promise<T>) =>
    withWaitOptions(store.clock, options, () => store.query(run));
  const change =
    (name: string, apply: typeof retryDeadLetter) => async (id: string, options?: Abortable) => {
      checkOptionNames(`deadLetters.${name}`, options, waitOptions);
      checkName('dead letter id', id);
      return query(options, (sql) => apply(sql, id));
    };
  return {
    async list(filter = {}) {
      const options = parseOptions('deadLetters.list', listOptions, filter);
      const { rows, next } = await query(options, (sql) => listDeadLetters(sql, options));
      return { items: rows.map((row) => present(row, codec)), next: next?.toString() };
    },
    retry: change('retry', retryDeadLetter),
    discard: change('discard', discardDeadLetter),
  };
}

function present(row: DeadLetterRow, codec: Codec): DeadLetter {
  const { id, reason, message, sender, origin, place, key } = row;
  const common = { id, reason, message, sender, createdAt: new Date(row.created_at) };
  if (origin !== 'inbox') {
    return {
      ...common,
      route: row.route ?? '',
      envelope: row.envelope!,
      ...(origin === 'outbox' && { recipient: key }),
    };
  }
  try {
    return { ...common, actor: place, key, event: codec.decode(row.entry_body!) };
  } catch {
    // That it cannot be read may be why it is here.
    return { ...common, actor: place, key };
  }
}

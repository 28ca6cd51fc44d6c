import { readIncoming, type Connection } from '#connection';
import { lettersToRedeliver, type DeadLetterRow, type Store } from '#store';
import { EnvelopeSchema, isRequest, type Incoming } from '#wire';
import { toBinary } from '@bufbuild/protobuf';
import type { StoredIntake } from './stored-intake.js';

/** Puts retried dead letters, and mail that lacked one of these routes, before the routers again. */
export async function redeliver(
  store: Store,
  mailbox: string,
  routes: readonly string[],
  connection: Connection,
  intake: StoredIntake,
): Promise<void> {
  for (
    let after = 0, letters;
    (letters = await lettersToRedeliver(store.sql, mailbox, routes, after)).length > 0;
  ) {
    after = letters.at(-1)!.seq;
    const ids = letters.map(({ id }) => id);
    await intake.deliver(
      connection.decide(letters.map((letter) => revive(letter, mailbox))),
      (failedAgain) => {
        const staying = new Set(failedAgain.map(({ id }) => id));
        return { redelivered: ids.filter((id) => !staying.has(id)).map((id) => ({ id })) };
      },
    );
  }
}

function revive(letter: DeadLetterRow, mailbox: string): Incoming {
  const incoming = readIncoming(letter.envelope!);
  if (!letter.retrying || incoming.malformed) return incoming;
  const { envelope } = incoming;
  envelope.expiresAtUnixMs = 0n;
  // The request's caller has been told that it failed, so the new answer is addressed to this mailbox, which drops it.
  if (isRequest(envelope) && letter.reason !== 'UNROUTED') {
    Object.assign(envelope.rpc!, { replyTo: mailbox, correlationId: 'retried' });
  }
  return { envelope, bytes: toBinary(EnvelopeSchema, envelope) };
}

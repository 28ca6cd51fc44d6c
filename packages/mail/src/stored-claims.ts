import { backoffMs, digest, sleep } from '#base';
import type { ClaimKey, Claims } from '#connection';
import { Conflict } from '#durable';
import { batched, readClaims, receiptExpiry, type Changes, type Store } from '#store';
import type { Answer } from '#wire';

/** An evicted holder may only have lost its connection, and still be running the handler. */
const rejoinMs = 1200;
const waiting = { retryBaseMs: 10, retryMaxMs: 400 };

const idOf = ({ sender, route, idempotencyKey }: ClaimKey) => digest(sender, route, idempotencyKey);

/** Claims and answers in the database, so that they hold across processes and restarts. */
export function storedClaims(store: Store, windowMs: number): Claims {
  const { writer, clock, jobs } = store;
  const holder = store.membership.id;
  const read = batched((ids: string[]) => jobs.throughOutages(() => readClaims(store.sql, ids)));
  const lands = (changes: Changes) =>
    writer.commit(changes).then(
      () => true,
      (error: unknown) => (error instanceof Conflict ? false : Promise.reject(error)),
    );

  return {
    async claim(key, signal) {
      const id = idOf(key);
      while (
        !(await lands({
          claimed: [{ id, holder, expiresAt: receiptExpiry(clock.now(), windowMs) }],
        }))
      ) {
        for (let attempt = 1, claim; (claim = await read(id)); attempt++) {
          if (claim.answer) return claim.answer;
          if (claim.holder === holder) return undefined;
          if (claim.goneForMs !== null && claim.goneForMs >= rejoinMs) {
            await writer.commit({ releasedClaims: [{ id, holder: claim.holder }] });
          } else {
            await sleep(clock, backoffMs(attempt, waiting), signal);
            signal.throwIfAborted();
          }
        }
      }
      return undefined;
    },

    finish(key: ClaimKey, answer: Answer | undefined) {
      const id = idOf(key);
      return writer.commit(
        answer
          ? { answeredClaims: [{ id, holder, answer }] }
          : { releasedClaims: [{ id, holder }] },
      );
    },
  };
}

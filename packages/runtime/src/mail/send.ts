import { checkOptionNames, telemetry, type MethodInfo } from '#protocol';
import { appendIn, outboxRow, type Store } from '#store';
import type { MailOptions } from '../runtime.js';
import { bounded } from '../waiting.js';
import type { Composer } from './composer.js';

const optionNames = ['to', 'id', 'headers', 'transaction', 'signal'];

/** Throws at once for a message that is not valid, so that a live action fails as a durable one does. */
export function send(
  { store, composer }: { store: Store; composer: Composer },
  method: MethodInfo,
  message: unknown,
  options: MailOptions,
): Promise<void> {
  checkOptionNames('send', options, optionNames);
  const envelopes = composer.events(method, message, options, store.clock.now());
  const sdk = telemetry();
  const sendings = sdk && envelopes.map((envelope) => sdk.send(envelope));
  const posted = envelopes.map(outboxRow);
  const { transaction } = options;
  store.assertUsable();
  const stored = bounded(store.clock, options, async () => {
    if (transaction === undefined) return store.writer.commit({ posted });
    await store.opened;
    for (const row of posted) await appendIn(store.sql, transaction, 'posted', row);
  });
  sendings?.forEach((sending) => sending.endWith(stored));
  return stored;
}

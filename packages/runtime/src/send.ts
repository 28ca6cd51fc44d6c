import { checkOptionNames, withWaitOptions } from '#base';
import type { EnvelopeMaker } from '#mail';
import { appendIn, outboxRow, type Store } from '#store';
import { traceSend, type MethodInfo } from '#wire';
import type { MailOptions } from './runtime.js';

const optionNames = ['to', 'id', 'headers', 'transaction', 'signal'];

/** Throws at once for a message that is not valid, so that a live action fails as a durable one does. */
export function send(
  { store, envelopeMaker }: { store: Store; envelopeMaker: EnvelopeMaker },
  method: MethodInfo,
  message: unknown,
  options: MailOptions,
): Promise<void> {
  checkOptionNames('send', options, optionNames);
  const envelopes = envelopeMaker.events(method, message, options, store.clock.now());
  const sendings = envelopes.map((envelope) => traceSend(envelope));
  const posted = envelopes.map(outboxRow);
  const { transaction } = options;
  store.assertUsable();
  const stored = withWaitOptions(store.clock, options, async () => {
    if (transaction === undefined) return store.writer.commit({ posted });
    await store.opened;
    for (const row of posted) await appendIn(store.sql, transaction, 'posted', row);
  });
  for (const sending of sendings) sending?.endWith(stored);
  return stored;
}

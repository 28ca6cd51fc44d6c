import { inspection } from '#store';
import type { Context } from './context.js';

export async function mailboxPage(
  { sql }: Context,
  { after = '', limit }: { after?: string | undefined; limit: number },
) {
  const rows = await inspection.listMailboxes(sql, after, limit + 1);
  const items = rows.slice(0, limit);
  return { items, next: rows.length > limit ? items.at(-1)!.mailbox : null };
}

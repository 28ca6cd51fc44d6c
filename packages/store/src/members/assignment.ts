import { hash32, type Offer } from '#durable/storage';

export interface Member {
  id: string;
  startedAt: number;
  offers: Record<string, Offer>;
}

/**
 * The shards of a resource that fall to one member. Every member computes the same split from the
 * same roster, and one that joins or leaves moves only its own share.
 */
export function shardsFor(
  id: string,
  resource: string,
  shards: number,
  roster: readonly Member[],
): number[] {
  const bids = roster
    .filter(({ offers }) => Object.hasOwn(offers, resource))
    .map((member) => ({ ...member, ...member.offers[resource]! }))
    .sort(
      (a, b) =>
        b.rank - a.rank ||
        (b.order ?? 0) - (a.order ?? 0) ||
        b.startedAt - a.startedAt ||
        (a.id < b.id ? -1 : 1),
    );
  const sharing = bids.filter(
    (bid) => bid.rank === bids[0]!.rank && bid.fingerprint === bids[0]!.fingerprint,
  );
  if (!sharing.some((bid) => bid.id === id)) return [];
  return Array.from({ length: shards }, (_, shard) => shard).filter((shard) => {
    const weight = (bid: { id: string }) => hash32(`${shard} ${resource} ${bid.id}`);
    return sharing.reduce((best, bid) => (weight(bid) > weight(best) ? bid : best)).id === id;
  });
}

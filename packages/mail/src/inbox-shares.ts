import { parseQueueName, type QueueSize } from '#store';

/** A whole queue, or one key of it. */
export interface Place {
  queue: string;
  key?: string;
}

const queueShare = 3 / 4;
const keyShare = 1 / 2;

/**
 * Divides the inbox's limit. Largest first, each queue may have three quarters of the room that is
 * left, and each of its keys half of what is left of that. So however many are stuck, some room
 * remains. What a place holds beyond its share takes no room from the others.
 *
 * `headroom` is the fewest entries that could fill another place.
 */
export function divideInbox(limit: number, sizes: readonly QueueSize[]) {
  const full: Place[] = [];
  let headroom = Infinity;
  /** Returns how much of its share the place has used. */
  const use = (place: Place, count: number, share: number) => {
    if (count >= share) full.push(place);
    else headroom = Math.min(headroom, share - count);
    return Math.min(count, share);
  };

  let room = limit;
  for (const { queue, count, keys } of sizes) {
    const share = Math.ceil(room * queueShare);
    let roomForKeys = share;
    let counted = count;
    // A live actor's queue has only one key.
    for (const each of parseQueueName(queue).kind === 'live' ? [] : keys) {
      const used = use({ queue, key: each.key }, each.count, Math.ceil(roomForKeys * keyShare));
      roomForKeys -= used;
      counted -= each.count - used;
    }
    headroom = Math.min(headroom, roomForKeys * keyShare);
    room -= use({ queue }, counted, share);
  }
  return { full, headroom: Math.min(headroom, room * queueShare * keyShare) };
}

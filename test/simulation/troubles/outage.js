import { actorKeys, bystanderKey, handledKey, killerKey } from '../application.js';
import { below, oneOf, someOf, weighted } from '../random.js';

/** Something that the application uses is down, for seconds or for minutes. */
export function outage({ world, players }) {
  const lastsMs = Number(weighted({ 2000: 4, 8000: 4, 25_000: 2, 100_000: 1 }));
  const endsAt = world.now() + lastsMs + below(lastsMs);
  const places = someOf(['step', 'timer', 'action', 'invoke', 'sink', 'handler']);
  world.note(`each ${places.join()} fails for ${endsAt - world.now()} ms`);
  const slot = oneOf(world.awake('client', 'web'));
  for (const key of slot ? [oneOf(actorKeys), handledKey] : []) {
    players.sendFrom(slot, { key, napMs: key === handledKey ? undefined : below(500) });
    players.sendFrom(slot, { key });
  }
  return {
    endsAt,
    errors: ['STEP_FAILED', 'ACTOR_SUSPENDED'],
    meet(place, { key }) {
      const isSpared = key === bystanderKey || key === killerKey;
      if (world.now() < endsAt && places.includes(place) && !isSpared) throw new Error('503');
    },
  };
}

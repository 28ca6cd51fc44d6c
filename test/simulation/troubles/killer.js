import { killerKey } from '../application.js';
import { oneOf, weighted } from '../random.js';

const pastLeasesMs = 12_000;
/** By now the seed has failed, and more deaths would only make it slow. */
const hopelessDeaths = 10;

/** Where it may be, with the actor that must be held for it and the words that must name it. */
const culprits = {
  step: { actor: 'source', named: 'the event "add"' },
  timer: { actor: 'source', named: 'the timer' },
  action: { actor: 'source', named: 'the action "note"' },
  invoke: { actor: 'source', named: 'the invoke "work"' },
  sink: { actor: 'sink', named: 'event' },
  echo: { actor: 'handler', named: 'Echo' },
};

/** Code that ends its process, hangs it until it is killed, or blocks it past its leases. It never heals. */
export function killer({ world, players, history }) {
  const where = oneOf(Object.keys(culprits));
  const how = weighted({ kills: 4, hangs: 1, blocks: 1 });
  // What only blocks does come to an end, and that may be stored.
  history.killer = { ...culprits[where], deaths: 0, mayFinish: how === 'blocks' };
  world.note(`one ${where} ${how} its process`);

  // A host would step it before storing it, and die with the only copy.
  let sent;
  function send() {
    const [web] = world.awake('web');
    if (!web || sent?.resolvedAt || sent?.process.dead === false) return;
    const napMs = where === 'timer' || where === 'invoke' ? 100 : undefined;
    sent = players.sendFrom(web, {
      key: killerKey,
      n: sent?.n,
      id: 'killer',
      napMs,
      by: where === 'echo' ? 'echo' : 'send',
    });
  }
  send();

  return {
    stopsAll: true,
    poll: send,
    meet(place, { key }, process) {
      if (key !== killerKey || place !== where) return;
      world.note(process.name, 'meets the killer');
      if (++history.killer.deaths > hopelessDeaths) return;
      if (how === 'kills') process.onDeath();
      else if (how === 'hangs') process.hang(pastLeasesMs);
      else process.block(pastLeasesMs);
    },
  };
}

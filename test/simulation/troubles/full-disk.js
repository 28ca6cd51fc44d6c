import { isCommit } from '../faulty-process.js';
import { below, oneOf } from '../random.js';

const refusal = { code: '53100', message: 'could not extend file: No space left on device' };

/** Longer than a blip, of which nobody is told, and the pause before the next try. */
const noticedMs = 5000;

const isWrite = ({ text }) => /\b(insert into|update) /.test(text);

/** No commit lands. Smaller writes, such as heartbeats, may still find room. */
export function fullDisk({ world, players, history }) {
  const isRefused = oneOf([isCommit, isWrite]);
  const endsAt = world.now() + 3000 + below(15_000);
  const refusedSince = new Map();
  world.note(`the disk is full for ${endsAt - world.now()} ms (${isRefused.name})`);
  players.send();

  async function askHealth({ runtime, process }) {
    const { ready, problems } = await runtime.health();
    if (world.now() < endsAt && !process.dead)
      history.whileFull.push({ process, ready, problems, calm: !process.wasDisturbed });
  }
  world.stage.clock.setTimeout(
    () => {
      for (const slot of world.awake('client', 'web', 'server'))
        if (world.now() - refusedSince.get(slot.process) > noticedMs) void askHealth(slot);
    },
    endsAt - world.now() - 500,
  );

  return {
    endsAt,
    stopsAll: true,
    refusal(statement, process) {
      if (world.now() >= endsAt || !isRefused(statement)) return undefined;
      if (isCommit(statement) && !refusedSince.has(process)) refusedSince.set(process, world.now());
      // A heartbeat that fails is a reason to be taken for dead.
      if (isRefused === isWrite) process.disturb();
      return refusal;
    },
  };
}

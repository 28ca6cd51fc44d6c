import { sleep } from '#base';
import { actorKeys, directKey, handledKey } from '../application.js';
import { clockErrorMs } from '../clocks.js';
import { EdgeBackup } from '../edge-backup.js';
import { below, chance, oneOf } from '../random.js';

const refusal = { code: '57P03', message: 'the database system is starting up' };

/** How long mail is given to reach the edge. */
const sendingMs = 400;
const longestAbsenceMs = 3000;

/** The edges' tables are backed up, and later put back as they were. */
export function restore({ world, players, history, isCramped = chance(0.4), kills = chance(0.6) }) {
  const backup = new EdgeBackup(world.stage);
  const edges = world.slots.filter(({ role }) => role === 'edge');
  const [beforeMs, betweenMs, downMs] = [500 + below(8000), below(6000), below(1500)];
  // Mail is numbered from the edges' clock, so one that goes back gives out used numbers.
  const backMs = chance(0.7) ? clockErrorMs() : 0;
  if (chance(0.5)) world.clocks.move('edge', backMs);
  // The stale mail of the backup then leaves a sender no room. Answers to processes that have died
  // take room until they expire, which must be sooner than the work has to finish.
  if (isCramped) world.edgeLimits = { maxBacklogEnvelopes: oneOf([3, 8]), replyTtlMs: 20_000 };
  let isDown = false;

  const wait = (ms) => sleep(world.stage.clock, ms);

  async function sendSome() {
    const slot = oneOf(world.awake('client', 'web'));
    for (let left = slot ? 2 + below(7) : 0; left > 0; left--)
      players.sendFrom(slot, { key: oneOf([...actorKeys, directKey, handledKey]) });
    await wait(sendingMs);
  }

  /** Mail for the server then waits at the edge. */
  function keepServerAway(ms) {
    world.note(`the server is away for ${ms} ms`);
    for (const { role, process } of world.slots) if (role === 'server') process.freeze(ms);
  }

  async function putBack() {
    world.note(`the edges lose their ${kills ? 'processes' : 'sessions'} for a restore`);
    isDown = true;
    for (const slot of edges) {
      if (kills) world.crash(slot);
      else slot.process.cutSessions();
    }
    await backup.restore();
    world.clocks.move('edge', -backMs);
    world.note(`the edge is restored, and its clock goes back by ${backMs} ms`);
    await wait(downMs);
    isDown = false;
    for (const slot of edges) if (slot.process.dead) world.boot(slot);
  }

  async function run() {
    await wait(beforeMs);
    if (chance(0.7)) keepServerAway(sendingMs + 50);
    await sendSome();
    await backup.take();
    world.note(`the edge is backed up, with the limits ${JSON.stringify(world.edgeLimits)}`);
    await sendSome();
    await wait(betweenMs);
    if (chance(0.5)) keepServerAway(sendingMs + 50);
    await sendSome();
    if (chance(0.6)) keepServerAway(downMs + below(longestAbsenceMs));
    await putBack();
    // With no new mail, no later ack covers the stale mail.
    if (chance(0.8)) await sendSome();
  }

  const trouble = {
    endsAt: world.now() + beforeMs + betweenMs + downMs + 4 * sendingMs + longestAbsenceMs,
    stopsAll: true,
    underWay: true,
    refusal: (_, process) => (isDown && process.role === 'edge' ? refusal : undefined),
    async finish() {
      history.wiped = await backup.discard();
      world.note(`the restore wiped ${JSON.stringify(history.wiped)}`);
    },
  };
  void run().finally(() => (trouble.underWay = false));
  return trouble;
}

import { upTo } from '../../support/counter.js';
import { until } from '../../support/until.js';

const toActors = ['send', 'apply', 'mail'].flatMap((way) =>
  upTo(6).map((n) => ({ way, key: `${way} ${n}` })),
);

const senders = [...toActors, { way: 'greet', key: 'greet' }];

/** Each stream repeats one command of `member.js` for one key, with rising numbers. */
const streams = [...senders, { way: 'call' }, { way: 'list' }, { way: 'read', key: 'send 0' }];

export const actorKeys = toActors.map(({ key }) => key);

/** Keeps every stream busy through one sender at a time. Nothing is ever sent twice. */
export function startLoad(firstSender) {
  let sender = firstSender;
  let running = true;
  let failure;
  const counts = streams.map(() => 0);
  const finished = Promise.all(
    streams.map(async ({ way, key }, index) => {
      for (; running; counts[index]++) await sender.ask(way, key, counts[index]);
    }),
  ).catch((error) => (failure = error));

  /** Resolves once every stream has sent some more. */
  async function progress() {
    const before = [...counts];
    await until(() => failure || counts.every((count, index) => count > before[index] + 5), 60_000);
    if (failure) throw failure;
  }

  return {
    progress,
    async moveTo(nextSender) {
      sender = nextSender;
      await progress();
    },
    /** Resolves with how many events each actor, and the handler `greet`, was sent. */
    async stop() {
      running = false;
      await finished;
      if (failure) throw failure;
      return Object.fromEntries(senders.map(({ key }, index) => [key, counts[index]]));
    },
  };
}

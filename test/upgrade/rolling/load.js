import { upTo } from '../../support/counter.js';
import { until } from '../../support/until.js';

const toActors = ['send', 'apply', 'mail'].flatMap((way) =>
  upTo(6).map((n) => ({ way, key: `${way} ${n}` })),
);

/** Each stream repeats one command of `member.js` for one key, with rising numbers. */
const streams = [...toActors, ...['greet', 'call', 'list'].map((way) => ({ way, key: way }))];

export const actorKeys = toActors.map(({ key }) => key);

/** Keeps every stream busy through one sender at a time. Nothing is ever sent twice. */
export function startLoad(firstSender) {
  let sender = firstSender;
  let running = true;
  let failure;
  const sent = Object.fromEntries(streams.map(({ key }) => [key, 0]));
  const finished = Promise.all(
    streams.map(async ({ way, key }) => {
      for (; running; sent[key]++) await sender.ask(way, key, sent[key]);
    }),
  ).catch((error) => (failure = error));

  /** Resolves once every stream has sent some more. */
  async function progress() {
    const before = { ...sent };
    await until(() => failure || streams.every(({ key }) => sent[key] > before[key] + 5), 60_000);
    if (failure) throw failure;
  }

  return {
    progress,
    async moveTo(nextSender) {
      sender = nextSender;
      await progress();
    },
    /** Resolves with how many events each key was sent. */
    async stop() {
      running = false;
      await finished;
      if (failure) throw failure;
      return sent;
    },
  };
}

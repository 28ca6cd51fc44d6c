import { actorKeys } from '../application.js';
import { below, oneOf } from '../random.js';

const stamp = 'a value that Postgres refuses';

const refusals = [
  { code: '57014', message: 'canceling statement due to statement timeout', afterMs: 700 },
  { code: '54000', message: 'index row size exceeds maximum' },
];

/** One actor's steps put something in its snapshot that cannot be committed. */
export function refusedStep({ world, players }) {
  const [key, refusal] = [oneOf(actorKeys), oneOf(refusals)];
  const endsAt = world.now() + 5000 + below(25_000);
  world.note(`the steps of ${key} meet ${refusal.code} for ${endsAt - world.now()} ms`);
  for (const slot of world.awake('client', 'web')) players.sendFrom(slot, { key });
  const isStamped = (value) => Buffer.isBuffer(value) && value.includes(stamp);
  return {
    endsAt,
    errors: ['COMMIT_FAILED', 'ACTOR_SUSPENDED'],
    meet: (place, fact) => (place === 'step' && fact.key === key ? stamp : undefined),
    refusal: ({ values }) =>
      world.now() < endsAt && values?.some(isStamped) ? refusal : undefined,
  };
}

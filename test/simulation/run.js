import { parseArgs } from 'node:util';
import { openMemoryDatabase } from '#store';
import { Stage } from '../../packages/testing/dist/stage.js';
import { mutations } from './mutations.js';
import { simulate } from './scenario.js';

const { values: flags } = parseArgs({
  options: {
    seed: { type: 'string', default: '1' },
    seeds: { type: 'string', default: '1' },
    trace: { type: 'boolean' },
    /** Gives every seed this trouble. `deploy:event,rename` also says which changes it releases. */
    with: { type: 'string', multiple: true, default: [] },
    /** Takes a protection out, and stops at the first seed that notices. */
    without: { type: 'string' },
  },
});

const engine = openMemoryDatabase();
const stage = new Stage(engine, Date.UTC(2030, 0, 1));
const schemas = ['edge', 'client', 'server'].map((name) => stage.schema(name));
const tables = await stage.database.query({
  text: `select schemaname || '.' || tablename as name from pg_tables
    where schemaname = any($1) and tablename not in ('migrations', 'secrets')`,
  values: [schemas],
});
const mutation = flags.without && mutations[flags.without]();
const wanted = flags.with
  .map((flag) => flag.split(':'))
  .map(([name, only]) => [name, { only: only?.split(',') }]);
const options = { with: Object.fromEntries(wanted), ...mutation };
const sameFlags = ['with', 'without']
  .flatMap((name) => [flags[name] ?? []].flat().map((value) => ` --${name} ${value}`))
  .join('');

let [passed, failed] = [0, 0];
let noticed = false;
for (let seed = Number(flags.seed); passed + failed < Number(flags.seeds) && !noticed; seed++) {
  await stage.database.script(tables.map(({ name }) => `delete from ${name};`).join(''));
  const { broken, trace } = await simulate(stage, seed, options);
  if (flags.trace) console.log(trace.join('\n'));
  for (const { promise, message } of broken)
    console.log(`Seed ${seed} breaks "${promise}": ${message}`);
  if (broken.length > 0)
    console.log(`Reproduce it with: npm run simulate -- --seed ${seed} --trace${sameFlags}`);
  if (broken.length > 0) failed++;
  else passed++;
  noticed = mutation && broken.some(({ promise }) => promise.includes(mutation.breaks ?? ''));
}
await engine.close();
console.log(`seeds: ${passed} passed, ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;

// PACKAGE_TEST_NODES names further Node binaries to run on, separated as in PATH.
import assert from 'node:assert/strict';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { codeBlocks, root } from '../docs/markdown.js';
import { run, start } from './programs.js';
import { copyCheckout, install, pack, staleFile } from './release.js';

const others = process.env.PACKAGE_TEST_NODES?.split(delimiter).filter(Boolean) ?? [];
const nodes = [process.execPath, ...others.map((path) => resolve(path))];
const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const entryPoints = Object.keys(manifest.exports)
  .filter((path) => path !== './package.json')
  .map((path) => manifest.name + path.slice(1));

const scratch = mkdtempSync(join(tmpdir(), 'serverconn-package-'));
after(() => rmSync(scratch, { recursive: true, force: true }));
const checkout = join(scratch, 'checkout');
const gitUrl = await copyCheckout(checkout);

const importEverything = entryPoints
  .map((name, index) => `export * as entry${index} from '${name}';`)
  .join('\n');

const refuseHeavyModules = `export function resolve(name, context, next) {
  if (/^(@electric-sql|ts-morph)/.test(name)) throw new Error(name + ' was loaded');
  return next(name, context);
}`;

const sendThroughEdge = `
  import { setup } from 'xstate';
  import { AdminService, createRuntime } from 'xstate-serverconn';
  const door = setup({}).createMachine({
    initial: 'shut',
    states: { shut: { on: { push: 'open' } }, open: {} },
  });
  const runtime = createRuntime({
    database: { directory: './app' },
    actors: { door },
    admins: ['me'],
    connection: { edge: process.argv[2], mailbox: 'me', remote: 'me' },
  });
  await runtime.start();
  const { value } = await runtime.actors.door.get('front').apply({ type: 'push' });
  console.log(value, (await runtime.client(AdminService).getStatus({})).ready);
  await runtime.stop();`;

const sources = { tarball: () => pack(checkout), git: () => gitUrl };

for (const [origin, source] of Object.entries(sources)) {
  void describe(`installed from ${origin}`, () => {
    const project = join(scratch, origin);
    const installed = join(project, 'node_modules', manifest.name);
    const command = join(project, 'node_modules/.bin/serverconn');
    const save = (name, text) => (writeFileSync(join(project, name), text), join(project, name));
    const shipped = () =>
      readdirSync(installed, { recursive: true }).filter(
        (file) => !file.startsWith('node_modules'),
      );
    before(async () => install(project, await source()));

    void test('it ships no tests, fixtures, sources or stale files', () => {
      assert.ok(shipped().includes('packages/runtime/dist/index.js'));
      const unwanted = /\.test\.|fixture|golden|\/src\/|^(test|bench|examples)\b/;
      assert.deepEqual(
        shipped().filter((file) => unwanted.test(file) || file === staleFile),
        [],
      );
    });

    void test('no code or type of it names a private workspace', () => {
      const naming = shipped()
        .filter((file) => /\.(js|ts)$/.test(file))
        .filter((file) => readFileSync(join(installed, file), 'utf8').includes('@serverconn/'));
      assert.deepEqual(naming, []);
    });

    for (const [module, moduleResolution] of [
      ['nodenext', 'nodenext'],
      ['preserve', 'bundler'],
    ]) {
      void test(`every entry point's types resolve under ${moduleResolution}`, async () => {
        save('types.mts', importEverything);
        const compilerOptions = {
          module,
          moduleResolution,
          strict: true,
          noEmit: true,
          types: ['node'],
        };
        save('tsconfig.json', JSON.stringify({ compilerOptions, files: ['types.mts'] }));
        await run(project, join(root, 'node_modules/.bin/tsc'));
      });
    }

    for (const node of nodes) {
      void describe(`on ${node}`, () => {
        const freshFolder = () => mkdtempSync(join(project, 'run-'));

        void test('importing it loads neither PGlite nor ts-morph', async () => {
          assert.ok(!existsSync(join(project, 'node_modules/ts-morph')));
          save('hooks.mjs', refuseHeavyModules);
          save('everything.mjs', importEverything);
          const program = `
            import { register } from 'node:module';
            register('./hooks.mjs', import.meta.url);
            await import('./everything.mjs');
            await import('@electric-sql/pglite').catch((error) => console.log(error.message));`;
          assert.equal(
            await run(project, node, save('light.mjs', program)),
            '@electric-sql/pglite was loaded\n',
          );
        });

        void test('the getting-started machine counts on after kill -9', async (t) => {
          const { file, code } = codeBlocks.find((block) => block.file === 'clock.mjs');
          assert.ok(code.trim().split('\n').length <= 30);
          const cwd = freshFolder();
          const first = start(t, cwd, node, save(file, code));
          await first.says(/tick 3\n/);
          await first.kill('SIGKILL');
          const last = Number(/(\d+)\n$/.exec(first.output())[1]);

          const second = start(t, cwd, node, join(project, file));
          const [, resumed] = await second.says(/tick (\d+)\n/);
          assert.ok(Number(resumed) >= last, `It went back from ${last} to ${resumed}.`);
          await second.says(new RegExp(`tick ${last + 3}\n`));
        });

        void test('the edge, a durable machine and the console run', async (t) => {
          const cwd = freshFolder();
          const serve = (name, directory) =>
            start(t, cwd, node, command, name, '--data-dir', directory, '--listen', '127.0.0.1:0');
          const edge = serve('edge', 'edge');
          const [, address] = await edge.says(/listening on (\S+)\n/);
          assert.equal(
            await run(cwd, node, save('app.mjs', sendThroughEdge), address),
            'open true\n',
          );
          assert.equal(await edge.kill('SIGTERM'), 0);

          const [, url] = await serve('console', 'app').says(/listening on (\S+)\n/);
          for (const path of ['', 'app.js', 'app.css'])
            assert.equal((await fetch(url + path)).status, 200);
          assert.match(await (await fetch(`${url}api/overview`)).text(), /"door"/);
        });
      });
    }
  });
}

import { readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join } from 'node:path/posix';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('../', import.meta.url));
const read = (path) => readFileSync(root + path, 'utf8');

/** Every import in the packages' source, those of types included. */
const imports = readdirSync(`${root}packages`).flatMap((name) =>
  readdirSync(`${root}packages/${name}/src`, { recursive: true })
    .map((path) => `packages/${name}/src/${path.replaceAll('\\', '/')}`)
    .filter((file) => /(?<!\.test|\.fixture|_pb)\.ts$/.test(file))
    .flatMap((file) =>
      [...read(file).matchAll(/(?:(?<!distinct )\bfrom |\bimport\(|^import )'([^' ]+)'/gm)].map(
        ([, specifier]) => ({
          name,
          file,
          specifier,
          target: specifier[0] === '.' && join(dirname(file), specifier).replace(/\.js$/, '.ts'),
        }),
      ),
    ),
);
const relative = imports.filter(({ target }) => target);

/** What is left after taking away, again and again, the edges that begin or end a chain. */
function edgesInCircles(edges) {
  const [starts, ends] = [0, 1].map((side) => new Set(edges.map((edge) => edge[side])));
  const left = edges.filter(([from, to]) => from !== to && ends.has(from) && starts.has(to));
  return left.length === edges.length ? left : edgesInCircles(left);
}

test('the search for circles finds one, and reads the imports', () => {
  expect(edgesInCircles(['ab', 'bc', 'cb', 'cd'])).toEqual(['bc', 'cb']);
  expect(relative.length).toBeGreaterThan(1000);
});

test.each([
  ['files', (path) => path],
  ['the folders of a package', (path) => path.split('/').slice(0, 4).join('/')],
])('imports run one way between %s', (_, groupOf) => {
  const edges = relative.map(({ file, target }) => [groupOf(file), groupOf(target)]);
  expect(edgesInCircles(edges)).toEqual([]);
});

test('a package imports only what it or the root declares', () => {
  const { dependencies, peerDependencies } = JSON.parse(read('package.json'));
  const libraries = Object.keys({ ...dependencies, ...peerDependencies });
  const isDeclared = ({ name, specifier, target }) =>
    target
      ? target.startsWith(`packages/${name}/src/`)
      : specifier in (JSON.parse(read(`packages/${name}/package.json`)).imports ?? {}) ||
        isBuiltin(specifier) ||
        libraries.some((library) => `${specifier}/`.startsWith(`${library}/`));
  expect(imports.filter((each) => !isDeclared(each))).toEqual([]);
});

test('the code that decides a turn can reach no storage, host or effect runner', () => {
  const isDeciding = (path) =>
    /^packages\/durable\/src\/(turn|machine|codec|deploy|records)/.test(path);
  const leaving = imports.filter(({ file, target }) => isDeciding(file) && !isDeciding(target));
  expect([...new Set(leaving.map(({ specifier }) => specifier))].sort()).toEqual([
    '#base',
    '#wire',
    'devalue',
    'node:crypto',
    'node:util',
    'xstate',
  ]);
});

import { join } from 'node:path';
import { Project, ts } from 'ts-morph';
import { pages, root } from '../docs/markdown.js';

const words = (text) => text.trim().split(/\s+/);

/** All that each entry point has at run time. A name that is here is a promise. */
const values = {
  runtime: words(`AdminService EventNotAcceptedError RequestTimeoutError ServerConnError StatusError
    TooManyPendingRequestsError createRuntime defineMethod deliveryOf durable fromRpc fromRuntime
    handle payloadId reply route sendToActor sendToServer`),
  edge: words('ServerConnError StatusError createEdge jwtAuth mtlsAuth signToken'),
  testing: words('createTestActor createTestWorld'),
  analysis: words('checkConfinement interactionGraph'),
  console: words('createConsole'),
};

const types = words('ActorEvents RequestOf RoutedEvent');

const members = {
  RuntimeOptions: words(`database schema actors routes connection host codecs confinement inspect
    logger clock`),
  ConnectionOptions: words(`edge mailbox remote acceptFrom appVersion acceptAppVersions token tls
    headers transport instanceId autoEnable capabilities handshakeTimeoutMs maxConcurrentHandlers
    replayCacheSize replayTtlMs maxInFlightRequests requestTimeoutMs pullMaxEnvelopes pullWaitMs
    retryBaseMs retryMaxMs waiterTtlMs`),
  Runtime: words(`start stop connection system actors addRoutes send request client sendRequest
    awaitResponse notify enable disable deadLetters health checkDeploy on`),
  ActorHandle: words(`create send apply cancel getSnapshot waitFor subscribe on history pause
    resume delete`),
  DurableOptions: words('autoCreate version migrate retry retainDoneMs history'),
  DeadLetters: words('list retry discard'),
  EdgeOptions: words('database listen auth tls'),
  Edge: words('start stop address'),
  TestActor: words('actor sent'),
  TestWorld: words('advance settle crash partition'),
  Finding: words('file line scope kind'),
};

const project = new Project({
  compilerOptions: {
    moduleResolution: ts.ModuleResolutionKind.Bundler,
    paths: { '#*': [join(root, 'packages/*/src/index.ts')] },
  },
});
const entryPoints = Object.keys(values).map((name) =>
  project.addSourceFileAtPath(join(root, 'packages', name, 'src/index.ts')),
);
const declarations = new Map(entryPoints.flatMap((file) => [...file.getExportedDeclarations()]));

test.each(Object.keys(values))('%s exports its public names, and nothing else', async (name) => {
  expect(Object.keys(await import(`../../packages/${name}/src/index.ts`)).sort()).toEqual(
    values[name],
  );
});

test('the promised types are exported', () => {
  expect([...declarations.keys()]).toEqual(expect.arrayContaining(types));
});

test.each(Object.keys(members))('%s has its promised members', (name) => {
  const found = declarations
    .get(name)[0]
    .getType()
    .getProperties()
    .map((it) => it.getName());
  expect(found).toEqual(expect.arrayContaining(members[name]));
});

test('every export has a doc comment', () => {
  const bare = [...declarations]
    .filter(
      ([, nodes]) => !nodes.some((node) => ts.getJSDocCommentsAndTags(node.compilerNode).length),
    )
    .map(([name]) => name);
  expect(bare).toEqual([]);
});

test('the manual has every public name', () => {
  const code = pages
    .filter(({ path }) => path.startsWith('docs/'))
    .flatMap(({ text }) => text.match(/```.*?```|`[^`]+`/gs) ?? []);
  const shown = new Set(code.join(' ').match(/\w+/g));
  const names = [Object.values(values), types, Object.values(members)].flat(2);
  expect(names.filter((name) => !shown.has(name))).toEqual([]);
});

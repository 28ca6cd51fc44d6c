import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { after } from 'node:test';
import { createMachine } from 'xstate';
import { createRuntime } from 'xstate-serverconn';
import { createEdge } from 'xstate-serverconn/edge';
import { startCluster } from '../support/cluster.js';
import { freePort } from '../support/free-port.js';

const cluster = await startCluster();
after(() => cluster.destroy());

const nothing = () => {};
const logger = { debug: nothing, info: nothing, warn: nothing, error: nothing };
const freshStorage = () => ({ database: cluster.url, schema: `s${randomUUID().slice(0, 8)}` });

/** Real replicas that a supervisor restarts, and a web tier that only sends and reads. */
export async function startService(t, { withMail = false } = {}) {
  const storage = freshStorage();
  const parts = [];
  const start = async (part) => (parts.push(part), await part.start(), part);
  const listen = `127.0.0.1:${await freePort()}`;
  const edge = withMail
    ? (await start(createEdge({ ...freshStorage(), listen, logger }))).address
    : undefined;
  const actors = Object.fromEntries(
    ['worker', 'bystander', 'dependent'].map((name) => [name, createMachine({})]),
  );
  const service = {
    storage,
    web: await start(createRuntime({ ...storage, actors, host: false, logger })),
    client:
      edge &&
      (await start(
        createRuntime({
          ...freshStorage(),
          logger,
          connection: { edge, mailbox: 'client', remote: 'server' },
        }),
      )),
    replicas: new Set(),
    heard: [],
    deaths: 0,
    count: (what) => service.heard.filter((message) => message.what === what).length,

    /** Resolves once it has started, or died trying. */
    addReplica(settings) {
      const given = JSON.stringify({ ...storage, edge, ...settings });
      const replica = fork(new URL('replica.js', import.meta.url), [given], {
        execArgv: ['--max-old-space-size=160', '--expose-gc'],
        stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      });
      service.replicas.add(replica);
      replica.exited = new Promise((resolve) => replica.on('exit', resolve));
      replica.on('error', nothing);
      replica.on('message', (message) => {
        service.heard.push(message);
        replica.emit(message.what, message.answer);
      });
      replica.on('exit', () => {
        if (!service.replicas.delete(replica)) return;
        service.deaths++;
        void service.addReplica(settings);
      });
      return Promise.race([
        new Promise((resolve) => replica.once('started', resolve)),
        replica.exited,
      ]);
    },

    /** The answers of those that live to give one. */
    async askAll(ask) {
      const answers = [...service.replicas].map((replica) => {
        const answered = new Promise((resolve) => replica.once(ask, (answer) => resolve([answer])));
        replica.send({ ask });
        return Promise.race([answered, replica.exited.then(() => [])]);
      });
      return (await Promise.all(answers)).flat();
    },

    async removeReplicas() {
      const replicas = [...service.replicas];
      service.replicas.clear();
      await Promise.all(replicas.map((replica) => (replica.kill('SIGKILL'), replica.exited)));
    },
  };
  t.after(async () => {
    await service.removeReplicas();
    for (const part of parts.reverse()) await part.stop({ timeoutMs: 500 });
  });
  return service;
}

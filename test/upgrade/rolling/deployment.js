import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { databaseUrl, sql } from '../../support/database.js';
import { freePort } from '../../support/free-port.js';
import { stopAfterTest } from '../../support/runtimes.js';
import { until } from '../../support/until.js';
import { builds } from '../builds.js';

/** A real process of `member.js`, or of another program that takes commands as it does. */
export class Member {
  /** The effects that it began, and the errors that it logged. */
  effects = [];
  errors = [];
  #child;
  #ended;
  #answers = [];

  constructor(build, settings, program = 'rolling/member.js') {
    const path = join(build, 'test/upgrade', program);
    this.#child = fork(path, [JSON.stringify(settings)], { execArgv: [] });
    this.#ended = once(this.#child, 'close');
    this.#child.on('message', ({ effect, logged, id, ...answer }) => {
      if (effect) this.effects.push(effect);
      else if (logged) this.errors.push(logged);
      else this.#answers[id](answer);
    });
    void this.#ended.then(([code]) => {
      for (const answer of this.#answers) answer({ error: { message: `It exited with ${code}.` } });
    });
  }

  async ask(command, ...args) {
    const { result, error } = await new Promise((resolve) =>
      this.#child.send({ id: this.#answers.push(resolve) - 1, command, args }),
    );
    if (error) throw Object.assign(new Error(`${command}: ${error.message}`), { code: error.code });
    return result;
  }

  async shutDown() {
    await this.ask('stop');
    await this.stop();
  }

  async stop() {
    this.#child.kill('SIGKILL');
    await this.#ended;
  }
}

/** Postgres counts deadlocks by database, so a schema of one's own is not enough. */
async function freshDatabase() {
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  await sql(`create database ${name}`);
  stopAfterTest({ stop: () => sql(`drop database ${name} with (force)`) });
  return { name, url: Object.assign(new URL(databaseUrl), { pathname: name }).href };
}

/** One schema, on which a test starts processes of either version. Each version has one edge address. */
export async function newDeployment() {
  const { name, url } = await freshDatabase();
  const address = async () => `127.0.0.1:${await freePort()}`;
  const addresses = { released: await address(), today: await address() };
  const members = [];
  return {
    url,
    members,
    start: async (version, role) => {
      const member = new Member(builds[version], {
        database: url,
        role,
        listen: addresses[version],
        edges: Object.values(addresses),
        // So every actor has an unfinished promise, which only today's code can finish.
        stuck: version === 'released',
      });
      members.push(stopAfterTest(member));
      await member.ask('start');
      return member;
    },
    /** Ends every process first, since a connection may keep its counts until it closes. */
    countDeadlocks: async () => {
      await Promise.all(members.map((member) => member.stop()));
      const rowsOf = (view) => sql(`select * from ${view} where datname = $1`, [name]);
      await until(async () => (await rowsOf('pg_stat_activity')).length === 0);
      return Number((await rowsOf('pg_stat_database'))[0].deadlocks);
    },
  };
}

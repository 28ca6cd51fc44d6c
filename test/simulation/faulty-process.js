import { deferred, sleep } from '#base';
import { create } from '@bufbuild/protobuf';
import { connectionLost } from '#store';
import { link } from '#wire';
import { below, chance, weighted } from './random.js';

const unavailable = () => Object.assign(new Error('simulated network fault'), { code: 14 });
const never = new Promise(() => {});

/** How long after a fault a process may still learn that it was taken for dead. */
const aftermathMs = 10_000;
/** A process that misses the news of another's arrival keeps the slow heartbeat of one that is alone. */
const loneHeartbeatMs = 30_000;

export const isCommit = ({ text }) => /^\s*with writer as/.test(text);

/** One process's clock, database and network, each of which fails at random while `world.stormy`. */
export class FaultyProcess {
  dead = false;
  /** It is inside code that never returns, so whatever it seems to do next does not happen. */
  hung = false;
  timers = new Set();
  /** For each round of the event loop, what each piece of slow code in it took. */
  computed = new Map();
  #frozen;
  #thawsAt = 0;
  /** Slow code moves this process's clock ahead. It hears nothing until the world has caught up. */
  #busyUntil = 0;
  #disturbedUntil = 0;
  #sessions = new Set();
  #cutters = new Set();

  constructor(world, role, name) {
    this.world = world;
    this.role = role;
    this.name = name;
    const clockError = world.clocks.errorOf(role);
    const { clock, database } = world.stage;
    this.clock = {
      now: () => this.trueTime() + clockError(),
      setTimeout: (callback, delayMs) => {
        const timer = clock.setTimeout(
          () => this.#whenAwake(() => this.timers.delete(timer) && callback()),
          delayMs,
        );
        this.timers.add(timer);
        return timer;
      },
      clearTimeout: (timer) => this.timers.delete(timer) && clock.clearTimeout(timer),
    };
    this.database = {
      query: (statement) => this.#query(database, statement),
      script: (text) => database.script(text),
      connect: () => this.#connect(),
      close: async () => {},
    };
  }

  /** What its clock would say if it were right. */
  trueTime() {
    return Math.max(this.world.now(), this.#busyUntil);
  }

  get frozen() {
    return this.#frozen !== undefined;
  }

  /** Whether it has lately met a fault for which others might take it for dead. */
  get wasDisturbed() {
    return this.world.now() < this.#disturbedUntil;
  }

  disturb(forMs = 0) {
    this.#disturbedUntil = Math.max(this.#disturbedUntil, this.trueTime() + forMs + aftermathMs);
  }

  freeze(ms) {
    this.disturb(ms);
    this.#freezeUntil(this.world.now() + ms);
  }

  /** Runs slow code, which is no excuse for losing a lease. */
  compute(ms) {
    const { round } = this.world;
    this.computed.set(round, [...(this.computed.get(round) ?? []), ms]);
    this.#freezeUntil((this.#busyUntil = this.trueTime() + ms));
  }

  /** Runs code that is too slow for any lease. */
  block(ms) {
    this.disturb(ms);
    this.#freezeUntil((this.#busyUntil = this.trueTime() + ms));
  }

  /** Runs code that never returns, until a liveness probe has the process killed. */
  hang(ms) {
    this.hung = true;
    this.freeze(2 * ms);
    this.world.stage.clock.setTimeout(() => this.onDeath(), ms);
  }

  /** Ends a freeze early. Code that is running takes its time all the same. */
  thaw() {
    if (this.hung) return;
    this.#thawsAt = this.#busyUntil;
    this.#wakeIfDue();
  }

  cutLinks() {
    for (const cut of this.#cutters) cut();
  }

  cutSessions() {
    this.disturb();
    for (const session of this.#sessions) void session.close();
  }

  kill() {
    this.dead = true;
    this.cutSessions();
    this.cutLinks();
    this.#thawsAt = 0;
    this.#wakeIfDue();
  }

  #freezeUntil(time) {
    this.#frozen ??= deferred();
    this.#thawsAt = Math.max(this.#thawsAt, time);
    this.world.stage.clock.setTimeout(() => this.#wakeIfDue(), time - this.world.now());
  }

  #wakeIfDue() {
    if (this.world.now() < this.#thawsAt) return;
    this.#frozen?.resolve();
    this.#frozen = undefined;
  }

  #whenAwake(work) {
    if (this.#frozen) void this.#frozen.promise.then(work);
    else work();
  }

  #fault(rate, weights) {
    if (!this.world.stormy || this.dead || !chance(rate)) return undefined;
    const fault = weighted(weights);
    this.world.note(this.name, fault);
    return fault;
  }

  #lag() {
    return sleep(this.world.stage.clock, 1 + below(400));
  }

  async #query(on, statement, session) {
    const late = session ? 2 : 0;
    const fault = this.#fault(this.world.rates.database, {
      'query lost': 2,
      'reply lost': 3,
      'reply late': 4,
      'query late': 3,
      deadlock: 1,
      'lands later': late,
      'dies mid-query': 0.5,
    });
    if (fault) this.disturb();
    if (fault === 'query late') await this.#lag();
    await this.#frozen?.promise;
    if (this.dead) throw connectionLost();
    if (fault === 'deadlock')
      throw Object.assign(new Error('deadlock detected'), { code: '40P01' });
    const refusal = this.world.refusal(statement, this);
    if (refusal) {
      if (refusal.afterMs) await sleep(this.world.stage.clock, refusal.afterMs);
      await this.#frozen?.promise;
      throw Object.assign(new Error(refusal.message), { code: refusal.code });
    }
    const sent = this.world.mutateStatement(statement);
    // A commit may get past the end of its connection. Only the fence can stop it then.
    if (fault === 'lands later' && isCommit(sent)) {
      void this.#lag().then(() => this.world.stage.database.query(sent).catch(() => {}));
    }
    const unsent = fault === 'query lost' || fault === 'lands later';
    const [outcome] = unsent ? [] : await Promise.allSettled([on.query(sent)]);
    if (fault === 'dies mid-query') this.onDeath();
    if (fault === 'reply late') await this.#lag();
    await this.#frozen?.promise;
    if (unsent || fault === 'reply lost' || this.dead) {
      await session?.close();
      throw connectionLost();
    }
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  }

  async #connect() {
    await this.#frozen?.promise;
    if (this.dead) throw connectionLost();
    const session = await this.world.stage.database.connect();
    this.#sessions.add(session);
    if (this.dead) await session.close();
    return {
      ...session,
      ended: session.ended.then(() => this.#frozen?.promise),
      query: (statement) => this.#query(session, statement, session),
      listen: (channel, listener) =>
        session.listen(channel, (payload) => {
          if (this.#fault(this.world.rates.hints, { 'hint lost': 1 }))
            this.disturb(loneHeartbeatMs);
          else this.#whenAwake(() => listener(payload));
        }),
    };
  }

  /** One direction of a socket: in order, sometimes slow, and sometimes cut with frames still in it. */
  #pipe(to, socket, deliver) {
    let tail = Promise.resolve();
    return (frame) => {
      const fault = this.#fault(this.world.rates.network, {
        'frame late': 4,
        'socket cut': 2,
        'socket half open': 0.5,
      });
      tail = tail.then(async () => {
        if (fault === 'frame late') await this.#lag();
        if (fault === 'socket cut') socket.cut();
        if (fault === 'socket half open') socket.mute = true;
        await to.#frozen?.promise;
        if (!socket.mute) deliver(frame);
      });
    };
  }

  openLink = async (target, listener) => {
    const { process: far, edge } = this.world.edgeAt(target.address);
    await far.#frozen?.promise;
    if (this.dead || far.dead) throw unavailable();
    let stream;
    const close = () => {
      for (const end of [this, far]) end.#cutters.delete(socket.cut);
      if (!socket.mute) stream?.close();
      socket.mute = socket.closed = true;
    };
    const socket = {
      cut: () => {
        if (socket.closed) return;
        stream?.close();
        close();
        this.#whenAwake(() => listener.end(unavailable()));
      },
    };
    const toUs = this.#pipe(this, socket, (frame) =>
      frame ? listener.frame(frame) : socket.cut(),
    );
    stream = await edge.openLink(target, { frame: toUs, end: () => toUs(undefined) });
    for (const end of [this, far]) end.#cutters.add(socket.cut);
    if (this.dead || far.dead) queueMicrotask(socket.cut);
    const toEdge = this.#pipe(far, socket, (frame) => stream.write(frame));
    const write = (frame) => {
      toEdge(frame);
      if (
        frame.frame.case !== 'batch' ||
        !this.#fault(this.world.rates.network, { 'batch repeated': 1 })
      )
        return;
      toEdge(create(link.ClientFrameSchema, { frame: frame.frame }));
    };
    return { write, close };
  };

  /** A `mailbox.v1` client of whichever edge the load balancer picks. */
  mailboxClient = Object.fromEntries(
    ['send', 'pull', 'ackUpTo'].map((method) => [
      method,
      async (request, options) => {
        const fault = this.#fault(this.world.rates.network, {
          'call lost': 2,
          'answer lost': 2,
          'answer late': 3,
          'call repeated': 2,
          'answer never comes': 0.3,
        });
        const { process: far, edge } = this.world.edgeAt();
        await Promise.all([this.#frozen?.promise, far.#frozen?.promise]);
        if (this.dead || far.dead || fault === 'call lost') throw unavailable();
        if (fault === 'call repeated' && method === 'send')
          await edge.client.send(request, options);
        const answer = await edge.client[method](request, options);
        if (fault === 'answer late') await this.#lag();
        await (fault === 'answer never comes' ? never : this.#frozen?.promise);
        if (this.dead || far.dead || fault === 'answer lost') throw unavailable();
        return answer;
      },
    ]),
  );
}

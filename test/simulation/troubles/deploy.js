import { sleep } from '#base';
import { below, chance, oneOf, shuffled } from '../random.js';
import { changes, orderOf, versionOf } from '../releases.js';
import { readDueTimes, readStranded, readUnsettledOrders } from '../stored.js';

const roles = ['client', 'web'];
/** How long something may take to come true, once no other fault can excuse it. */
const patienceMs = 90_000;
const never = new Promise(() => {});
const ignore = () => {};

/** The first event of each order. Idle ones get no other, so only a visit can reach them. */
const busyOrders = { chatty: 'note', talkative: 'note', payer: 'pay', trier: 'try' };
const idleOrders = { parked: 'note', forgotten: 'note', 'quick payer': 'pay', 'idle trier': 'try' };
const orders = { ...busyOrders, ...idleOrders };

/** The first release has none of the changes, and each later one has one or two more. */
function releasesOf(wanted) {
  const releases = [{ number: 0, has: [] }];
  for (let count = 0; count < wanted.length;) {
    count += chance(0.2) ? 2 : 1;
    releases.push({ number: releases.length, has: wanted.slice(0, count) });
  }
  return releases;
}

/** Releases of an order machine are rolled out, rolled back and rolled forward, a process at a time. */
class Deploy {
  underWay = true;
  #slots;
  #releases;
  /** The newest release that any process has been given. */
  #newest;
  /** For each slot that has left the first release, the one that it starts with. */
  #installed = new Map();
  /** The releases with which a process has started. */
  #started = new Set();
  #chargedAt;

  constructor({ world, players, history, only = shuffled(changes).slice(below(changes.length)) }) {
    Object.assign(this, { world, players, history });
    this.#slots = world.slots.filter(({ role }) => roles.includes(role));
    this.#releases = releasesOf(only);
    this.#newest = this.#releases[0];
    this.#chargedAt = world.now() + 10_000 + below(15_000);
    this.record = history.deploy = {
      last: this.#releases.at(-1),
      dueTimes: [],
      hidden: [],
      hosting: [],
      firstEvents: orders,
    };
    void this.#run().finally(() => (this.underWay = false));
  }

  actors(slot, process, witness) {
    if (!roles.includes(slot.role)) return undefined;
    process.release = this.#releaseIn(slot);
    const { clock } = process;
    const charge = (key) =>
      sleep(clock, key === 'payer' ? Math.max(0, this.#chargedAt - process.trueTime()) : 700);
    return { order: orderOf(process.release, { clock, witness, charge }) };
  }

  started({ release }) {
    this.#started.add(release);
  }

  /** A refusal as unhandled is an answer too, though a check forbids it. */
  answers({ type }, { code }) {
    return type !== undefined && ['ACTOR_SUSPENDED', 'EVENT_NOT_ACCEPTED'].includes(code);
  }

  mayHold(actor, { release }) {
    return actor === 'order' && release !== this.#newest;
  }

  #releaseIn(slot) {
    return this.#installed.get(slot) ?? this.#releases[0];
  }

  async #run() {
    await this.#wait(0);
    await this.#openOrders();
    for (const release of this.#releases.slice(1)) {
      // Among equal versions, the code that is first seen later counts as the newer.
      await this.#eventually(() => this.#started.has(this.#newest));
      const earlier = oneOf(this.#releases.slice(0, release.number));
      this.#newest = release;
      if (chance(0.5)) {
        // Some roll-outs are called off half-way.
        await this.#roll(release, shuffled(this.#slots).slice(oneOf([0, 0, 0, 1, 2])));
        await this.#wait(below(3000));
        await this.#roll(earlier);
        if (chance(0.7)) await this.#lookForStranded(earlier);
      }
      await this.#roll(release);
      if (chance(0.3)) {
        await this.#roll(earlier, [oneOf(this.#slots)]);
        await this.#roll(release);
      }
    }
    await this.#restartOldReplica();
    await this.#eventually(() => this.#areSettled());
  }

  /** Each first event is sent until it is acknowledged, so that no other can come before it. */
  async #openOrders() {
    const sent = {};
    await this.#eventually(() => {
      for (const [key, type] of Object.entries(orders)) {
        const [slot, last] = [oneOf(this.world.awake(...roles)), sent[key]];
        if (!slot || last?.resolvedAt || last?.process.dead === false) continue;
        sent[key] = this.players.sendFrom(slot, { key, type, n: last?.n, id: key, by: 'send' });
      }
      return Object.keys(orders).every((key) => sent[key]?.resolvedAt);
    }, 200);
  }

  /** Replaces processes in any order, each in the middle of some work. */
  async #roll(release, slots = shuffled(this.#slots)) {
    for (const slot of slots.filter((it) => this.#releaseIn(it) !== release)) {
      this.#sendSome();
      this.#install(slot, release);
      await this.#wait(below(400));
      this.#sendSome();
      await this.#wait(below(400));
    }
  }

  #install(slot, release) {
    const { world } = this;
    world.note(`${slot.role}${slot.index} gets release ${release.number} (${release.has.join()})`);
    this.#installed.set(slot, release);
    if (slot.process.frozen || (world.stormy && chance(0.2))) world.crash(slot);
    if (slot.process.dead) world.boot(slot);
    else world.replace(slot);
  }

  /** A process sends only the events that its own release has. */
  #sendSome() {
    const slot = oneOf(this.world.awake(...roles));
    const key = oneOf(Object.keys(busyOrders));
    for (let left = slot ? 1 + below(2) : 0; left > 0; left--) {
      const type = slot.process.release.has.includes('event') && chance(0.6) ? 'tip' : 'note';
      const id = chance(0.5) ? `order${this.history.sends.length}` : undefined;
      this.players.sendFrom(slot, { key, type, id });
    }
  }

  /** Stays rolled back until an operator can see every order that this release cannot run. */
  async #lookForStranded(release) {
    const { world } = this;
    let hidden = [];
    await this.#eventually(async () => {
      if (world.processes.some((it) => !it.dead && it.release && it.release !== release))
        return false;
      const stranded = await readStranded(world, versionOf(release), release.has.includes('event'));
      const answer = await this.#ask((runtime) =>
        Promise.all([runtime.health(), runtime.actors.order.list({ status: 'suspended' })]),
      );
      if (!answer) return false;
      const [{ suspended, problems }, { items }] = answer;
      const isTold = suspended >= stranded.length && /order has \d+ susp/.test(problems.join());
      hidden = stranded.filter((key) => !isTold || !items.some((item) => item.key === key));
      world.note(`stranded: ${stranded.join()}; not shown: ${hidden.join()}`);
      return hidden.length === 0;
    });
    this.record.hidden.push(...hidden);
  }

  /** A host comes back with the release before the last, beside one that nothing has disturbed. */
  async #restartOldReplica() {
    const [stays, goesBack] = shuffled(this.#slots.filter(({ role }) => role === 'client'));
    const isSound = (process) => !process.dead && !process.frozen && !process.wasDisturbed;
    await this.#eventually(() => this.#isCalm && isSound(stays.process) && this.#areSettled());
    const { process, runtime } = stays;
    this.#install(goesBack, this.#releases.at(-2));
    await this.#wait(3000);
    for (const key of Object.keys(busyOrders)) {
      const sent = this.players.sendFrom({ process, runtime }, { key, type: 'note', by: 'apply' });
      await this.#soon(sent.settled);
      const snapshot = await this.#soon(runtime.actors.order.get(key).getSnapshot());
      if (sent.resolvedAt && snapshot && isSound(process))
        this.record.hosting.push(snapshot.context);
    }
    this.#install(goesBack, this.#newest);
  }

  /** Whether no order has work left, and none is still to be visited. */
  async #areSettled() {
    return (await readUnsettledOrders(this.world)).length === 0;
  }

  #ask(question) {
    const slot = oneOf(this.world.awake(...roles));
    return slot && this.#soon(question(slot.runtime));
  }

  /** Undefined if it fails, or takes as long as it would in a process that has frozen. */
  #soon(promise) {
    return Promise.race([promise.catch(ignore), sleep(this.world.stage.clock, 3000)]);
  }

  get #isCalm() {
    const { world } = this;
    return !world.stormy && world.troubles.every(({ endsAt = 0 }) => endsAt <= world.now());
  }

  /** Gives up silently, since a check reports what has not come true. */
  async #eventually(isTrue, everyMs = 1000) {
    for (let calmMs = 0; calmMs < patienceMs; calmMs += this.#isCalm ? everyMs : 0) {
      if (await isTrue()) return;
      await this.#wait(everyMs);
    }
  }

  /** Notes when each trial is due, whenever time has passed. */
  async #wait(ms) {
    await sleep(this.world.stage.clock, ms);
    if (this.world.isOver) await never;
    this.record.dueTimes.push(...(await readDueTimes(this.world)));
  }
}

export const deploy = (options) => new Deploy(options);

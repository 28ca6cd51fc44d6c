import { createInProcessEdge } from '#edge-internal';
import { assemble } from '#runtime-internal';
import { actorKeys, application } from './application.js';
import { Clocks } from './clocks.js';
import { FaultyProcess } from './faulty-process.js';
import { heldEvent } from './stored.js';
import { below, oneOf } from './random.js';

const nothing = () => {};
const edgeAddresses = ['localhost:1', 'localhost:2'];

/** Two edges, and the processes of a client and a server. A process that dies can be replaced. */
export class World {
  stormy = false;
  isOver = false;
  trace = [];
  witnessed = {
    attempt: [],
    action: [],
    emitted: [],
    snapshot: [],
    invoke: [],
    greeting: [],
    handler: [],
    echo: [],
    charge: [],
    held: [],
    eviction: [],
  };
  /** Those that have begun. */
  troubles = [];
  processes = [];
  /** Counts the rounds of the event loop. */
  round = 0;
  #nextRound;
  /** Each is `{ role, process }` and its `runtime` or `edge`. */
  slots = ['edge', 'edge', 'client', 'client', 'web', 'server', 'server'].map((role, index) => ({
    role,
    index,
    lives: 0,
  }));
  rates = {
    database: oneOf([0.005, 0.02, 0.06]),
    network: oneOf([0.01, 0.04, 0.1]),
    hints: oneOf([0, 0, 0.2]),
  };
  edgeLimits = {};
  #transports = {
    client: oneOf(['link', 'link', 'poll']),
    server: oneOf(['link', 'link', 'poll']),
  };
  #limits = { maxLoadedActors: oneOf([1, 10_000]), maxBusyActors: oneOf([2, 50_000]) };
  #endings = [];

  constructor(stage, { mutateStatement = (statement) => statement, rates, wrongClocks }) {
    Object.assign(this.rates, rates);
    Object.assign(this, { stage, mutateStatement, began: stage.clock.now() });
    this.clocks = new Clocks(wrongClocks);
    this.note('the clocks are ahead by', this.clocks);
    this.#countRounds();
  }

  now() {
    return this.stage.clock.now();
  }

  refusal(statement, process) {
    // A full disk answers before any other trouble, so that the checks know which cause to expect.
    return this.troubles
      .toSorted((a, b) => Boolean(b.stopsAll) - Boolean(a.stopsAll))
      .map((trouble) => trouble.refusal?.(statement, process))
      .find(Boolean);
  }

  note(...what) {
    this.trace.push(`${this.now() - this.began} ${what.join(' ')}`);
  }

  edgeAt(address) {
    return this.slots[address === undefined ? below(2) : edgeAddresses.indexOf(address)];
  }

  /** Those that a caller could be running in just now. */
  awake(...roles) {
    return this.slots.filter(
      ({ role, process }) => roles.includes(role) && !process.dead && !process.frozen,
    );
  }

  boot(slot) {
    const process = (slot.process = new FaultyProcess(
      this,
      slot.role,
      `${slot.role}${slot.index}.${++slot.lives}`,
    ));
    this.processes.push(process);
    // The slot may go to a successor while this process drains.
    const life = { process };
    const die = (process.onDeath = () => this.crash(life));
    const witness = (kind, fact) => {
      if (!process.dead && !process.hung) this.witnessed[kind].push({ ...fact, process });
    };
    const meet = (place, fact) => {
      if (process.dead || process.hung) return undefined;
      return this.troubles.map((trouble) => trouble.meet?.(place, fact, process)).find(Boolean);
    };
    this.note(process.name, 'starts');
    const warn = (_, message) => {
      if (!message.includes('taken for dead')) return;
      this.note(process.name, 'was evicted');
      process.evicted = true;
      witness('eviction', { excused: process.wasDisturbed });
    };
    const common = {
      database: process.database,
      clock: process.clock,
      logger: { debug: nothing, info: nothing, warn, error: nothing },
    };
    if (slot.role === 'edge') {
      slot.edge = life.edge = createInProcessEdge({
        ...common,
        schema: this.stage.schema('edge'),
        limits: this.edgeLimits,
      });
      slot.edge.start().catch(die);
      return;
    }
    const mailbox = slot.role === 'server' ? 'server' : 'client';
    const edges = slot.index % 2 ? edgeAddresses : edgeAddresses.toReversed();
    const connection = {
      mailbox,
      remote: mailbox === 'client' ? 'server' : undefined,
      edge: this.#transports[mailbox] === 'link' ? edges : process.mailboxClient,
      retryMaxMs: 3000,
    };
    const { actors, routes } = application(process.clock, witness, meet)[mailbox];
    for (const trouble of this.troubles)
      Object.assign(actors, trouble.actors?.(slot, process, witness));
    const options = {
      ...common,
      actors,
      routes,
      schema: this.stage.schema(mailbox),
      host: slot.role !== 'web',
      limits: this.#limits,
      connection,
    };
    slot.runtime = life.runtime = assemble(options, process.openLink).runtime;
    slot.runtime.start().then(
      () => this.troubles.forEach((trouble) => trouble.started?.(process)),
      (error) => {
        process.startError = error;
        die();
      },
    );
    slot.runtime.on('suspended', ({ actor, key, error, retryAt }) => {
      this.note(process.name, retryAt ? 'suspends' : 'holds', actor, key, error.message);
      if (!retryAt && !this.troubles.some((trouble) => trouble.mayHold?.(actor, process)))
        witness('held', { actor, key });
    });
    slot.runtime.on('error', ({ source, route, retryAt }) => {
      if (source === 'handler' && !retryAt) witness('held', heldEvent(route));
    });
    for (const key of mailbox === 'client' ? actorKeys : []) {
      slot.runtime.actors.source.get(key).subscribe(({ context }) => witness('snapshot', context));
      slot.runtime.actors.source
        .get(key)
        .on('added', (event) => witness('emitted', { ...event, key }));
    }
  }

  crash({ process, runtime, edge }) {
    if (process.dead) return;
    this.note(process.name, 'is killed');
    process.kill();
    void (runtime ?? edge).stop({ timeoutMs: 0 });
  }

  /** As in a deploy: it drains while its successor starts. */
  replace(slot) {
    const { process, runtime } = slot;
    this.note(process.name, 'stops');
    process.stopping = true;
    this.#endings.push(runtime.stop({ timeoutMs: 2000 }).then(() => process.kill()));
    this.boot(slot);
  }

  /** Returns how many timers the runtimes left behind. */
  async shutDown() {
    this.isOver = true;
    const runtimes = this.slots.filter(({ runtime }) => runtime);
    const stopped = Promise.all([
      ...this.#endings,
      ...runtimes.map(({ runtime }) => runtime.stop({ timeoutMs: 1000 })),
    ]);
    await this.stage.run(this.stage.clock.now() + 2000);
    await stopped;
    const timersLeft = runtimes.reduce((sum, { process }) => sum + process.timers.size, 0);
    for (const slot of this.slots) this.crash(slot);
    await this.stage.run(this.stage.clock.now() + 3000);
    clearImmediate(this.#nextRound);
    return timersLeft;
  }

  #countRounds() {
    this.round++;
    this.#nextRound = setImmediate(() => this.#countRounds());
  }
}

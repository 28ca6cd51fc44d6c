import { assign, setup } from 'xstate';
import { deliveryOf } from 'xstate-serverconn';
import { createTestWorld } from 'xstate-serverconn/testing';
import { silent } from '../support/runtimes.js';

export const minuteMs = 60_000;

// One world for each test file, since it is slow to start. Each test has a schema of its own.
export const world = createTestWorld({ logger: silent });
export const started = [];
afterEach(() => Promise.all(started.splice(0).map((runtime) => world.crash(runtime))));
afterAll(() => world.stop());

export async function start(machine, options) {
  const schema = expect.getState().currentTestName;
  started.push(await world.start({ schema, actors: { job: machine }, ...options }));
  return started.at(-1);
}

/** `world.advance` would leap over the tries, which no durable timer waits for. */
export async function pass(ms) {
  for (let passed = 0; passed < ms; passed += minuteMs)
    await world.advance(Math.min(minuteMs, ms - passed));
}

/** Something of the user's that can be down, and remembers who used it. */
export function dependency() {
  const tries = [];
  const service = {
    down: true,
    tries,
    done: () => tries.filter(({ ok }) => ok).map(({ n }) => n),
    call(n, self) {
      tries.push({ n, at: world.now(), ok: !service.down, ...(self && deliveryOf(self)) });
      if (service.down) throw new Error('503');
    },
  };
  return service;
}

export const note = assign({ seen: ({ context, event }) => [...context.seen, event.n] });

/** It takes its next event only once the work for the last is done, so one that came early would be lost. */
export const working = (work, actions) =>
  setup({ actors: { work }, actions }).createMachine({
    context: { seen: [] },
    initial: 'idle',
    on: { abandon: '.idle' },
    states: {
      idle: { on: { go: { target: 'working', actions: note } } },
      working: { invoke: { src: 'work', input: ({ event }) => event.n, onDone: 'idle' } },
    },
  });

export const summaryOf = async (runtime) => (await runtime.actors.job.list()).items[0];

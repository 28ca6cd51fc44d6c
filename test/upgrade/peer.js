import { assign, setup } from 'xstate';
import { createRuntime, handle, route } from 'xstate-serverconn';
import { Desk } from '../gen/lending/v1/lending_pb.js';
import { callDurably, caller, callLive, greet, sayHello, startLive } from '../mail/parties.js';

// A client or a server, on either version, which runs its parent's commands. `Renew` goes to a
// durable actor, `Recall` to a live one, and `GiveBack` to a handler.

const { live = true, ...options } = JSON.parse(process.argv[2]);
const { renew, recall, giveBack } = Desk.method;
const seen = { recall: [], giveBack: [] };

const desk = setup({}).createMachine({
  context: { seen: [] },
  on: {
    Renew: {
      actions: assign({ seen: ({ context, event }) => [...context.seen, event.message.isbn] }),
    },
  },
});

const nothing = () => {};
const runtime = createRuntime({
  ...options,
  logger: { debug: nothing, info: nothing, warn: nothing, error: nothing },
  actors: { desk, caller },
  routes: [
    route(renew, { actor: 'desk', key: () => 'a' }),
    route(recall, { systemId: 'app' }),
    handle(giveBack, ({ isbn }) => void seen.giveBack.push(isbn)),
    handle(sayHello, greet),
  ],
});

const actor = runtime.actors.desk.get('a');
const noteRecall = ({ event }) => seen.recall.push(event.message.isbn);

const commands = {
  async start() {
    if (live) startLive(runtime, { on: { Recall: { actions: noteRecall } } });
    await runtime.start();
  },
  stop: () => runtime.stop({ timeoutMs: 3000 }),
  pause: () => actor.pause(),
  resume: () => actor.resume(),
  async send(to, isbn) {
    for (const method of [renew, recall, giveBack])
      await runtime.send(method, { isbn }, { to, id: isbn });
  },
  call: (to) =>
    Promise.all([callLive(runtime, 'live', { to }), callDurably(runtime, 'durable', { to })]),
  seen: async () => ({ ...seen, renew: (await actor.getSnapshot())?.context.seen ?? [] }),
  state: async () => ({
    connection: runtime.connection.getSnapshot().value,
    deadLetters: (await runtime.deadLetters.list()).items.map(({ reason }) => reason),
  }),
};

process.on('disconnect', () => process.exit());
process.on('message', ({ id, command, args }) =>
  commands[command](...args).then(
    (result) => process.send({ id, result }),
    ({ code, message }) => process.send({ id, error: { code, message } }),
  ),
);

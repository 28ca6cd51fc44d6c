import { ServerConnError } from '#base';
import type { ActorQuery } from '#console/operations';
import { counted, listedStatuses, relative, shorten, stateName } from '#console/text';
import { Command, Option } from 'commander';
import {
  actorTypeHeader,
  actorTypeRow,
  printActor,
  printHistory,
  statusCell,
} from '../terminal/actor-view.js';
import { confirm } from '../terminal/dialogue.js';
import {
  limitFlag,
  operate,
  operatorCommand,
  printMessage,
  printNext,
  yesFlag,
  type Flags,
} from '../terminal/operate.js';
import { line, table } from '../terminal/output.js';
import { readEvent } from '../terminal/read-event.js';

function listTypes(flags: Flags & Omit<ActorQuery, 'type'>) {
  if ((flags.state ?? flags.status ?? flags.after) !== undefined) {
    const message = 'Name the type to filter. "serverconn actors list" shows the types.';
    throw new ServerConnError('INVALID_ARGUMENT', message);
  }
  return operate(
    flags,
    async ({ overview }, context) => (await overview(context)).actors,
    (types) => table(actorTypeHeader, types.map(actorTypeRow)),
  );
}

const list = (type: string, flags: Flags & Omit<ActorQuery, 'type'>) =>
  operate(
    flags,
    ({ actorPage }, context) => actorPage(context, { ...flags, type }),
    ({ now, items, next }) => {
      if (items.length === 0) return line('No actors match.');
      table(
        ['key', 'status', 'state', 'changed', 'next try', ''],
        items.map(({ key, status, value, updatedAt, retryAt, error }) => [
          key,
          statusCell(status),
          stateName(value),
          relative(updatedAt, now),
          retryAt === null ? '' : relative(retryAt, now),
          ['red', shorten(error ?? '', 100)],
        ]),
      );
      printNext(next);
    },
  );

const send = (
  type: string,
  key: string,
  text: string,
  flags: Flags & { id?: string; create?: true },
) =>
  operate(
    flags,
    async (operations, context) => {
      const event = await readEvent(text, operations.maxEventBytes);
      return operations.send(context, { type, key, event, id: flags.id, create: flags.create });
    },
    printMessage,
  );

const remove = (type: string, key: string, flags: Flags & { yes?: true }) =>
  operate(
    flags,
    async (operations, context) => {
      const { inbox } = await operations.requireActor(context, { type, key });
      const lost = `its state, its history and ${counted(inbox.count, 'waiting event')}`;
      await confirm(
        `Delete ${operations.nameOf({ type, key })} for good, with ${lost}?`,
        flags.yes,
      );
      return operations.remove(context, { type, key });
    },
    printMessage,
  );

const onActor = (name: string, description: string) =>
  operatorCommand(name, description)
    .argument('<type>', 'its name in "actors"')
    .argument('<key>', 'its key');

export const actorsCommand = () =>
  new Command('actors')
    .description('Look at durable actors, and steer them.')
    .addCommand(
      operatorCommand('list', 'List the actors of a type by key, or without one the types.')
        .argument('[type]', 'its name in "actors"')
        .option('--state <path>', 'only those in this state, such as signing or open.paying')
        .addOption(new Option('--status <status>', 'only those').choices(listedStatuses))
        .option('--after <key>', 'start after this key')
        .addOption(limitFlag())
        .action((type: string | undefined, flags: Flags & ActorQuery) =>
          type === undefined ? listTypes(flags) : list(type, flags),
        ),
    )
    .addCommand(
      onActor('show', 'Say where an actor is, and why.').action(
        (type: string, key: string, flags: Flags) =>
          operate(
            flags,
            ({ showActor }, context) => showActor(context, { type, key }),
            (actor) => printActor(actor, flags),
          ),
      ),
    )
    .addCommand(
      onActor('history', "List an actor's latest 100 steps, oldest first.").action(
        (type: string, key: string, flags: Flags) =>
          operate(
            flags,
            ({ actorHistory }, context) => actorHistory(context, { type, key }),
            (steps) => (steps.length > 0 ? printHistory(steps) : line('No steps are recorded.')),
          ),
      ),
    )
    .addCommand(
      onActor('send', 'Store an event for an actor.')
        .argument('<event>', `JSON, such as '{"type":"join"}', or - to read standard input`)
        .option('--id <id>', 'a repeated id is dropped, which makes a retry safe')
        .option('--create', 'send even if the actor does not exist yet')
        .action(send),
    )
    .addCommand(
      onActor('pause', "Hold an actor's steps. Its events wait.").action(
        (type: string, key: string, flags: Flags) =>
          operate(flags, ({ pause }, context) => pause(context, { type, key }), printMessage),
      ),
    )
    .addCommand(
      onActor('resume', 'Let a paused or suspended actor go on.')
        .option('--skip', 'go on without the event, action, timer or invoke that is at fault')
        .action((type: string, key: string, flags: Flags & { skip?: true }) =>
          operate(
            flags,
            ({ resume }, context) => resume(context, { type, key, skip: flags.skip }),
            printMessage,
          ),
        ),
    )
    .addCommand(
      onActor('delete', 'Delete an actor, its history and what waits for it.')
        .addOption(yesFlag())
        .action(remove),
    );

import { ServerConnError } from '#base';
import { Command } from 'commander';
import { failingHeader, failingRow } from '../terminal/failing-view.js';
import {
  limitFlag,
  operate,
  operatorCommand,
  printMessage,
  printNext,
  wholeNumber,
  type Flags,
} from '../terminal/operate.js';
import { line, table } from '../terminal/output.js';

const position = wholeNumber(0, Number.MAX_SAFE_INTEGER);

const list = (flags: Flags & { after?: number; limit: number }) =>
  operate(
    flags,
    ({ failingPage }, context) => failingPage(context, flags),
    ({ now, items, next }) => {
      if (items.length === 0) return line('No handler is failing.');
      table(
        failingHeader,
        items.map((event) => failingRow(event, now)),
      );
      printNext(next);
    },
  );

function retry(id: number | undefined, flags: Flags & { all?: true }) {
  if ((id === undefined) === (flags.all === undefined))
    throw new ServerConnError('INVALID_ARGUMENT', 'Give either an id or --all.');
  return operate(
    flags,
    ({ retryEvent, retryAllEvents }, context) =>
      id === undefined ? retryAllEvents(context) : retryEvent(context, { id }),
    printMessage,
  );
}

const skip = (id: number, flags: Flags) =>
  operate(flags, ({ skipEvent }, context) => skipEvent(context, { id }), printMessage);

export const handlersCommand = () =>
  new Command('handlers')
    .description('Look at events whose handlers are failing, and retry or skip them.')
    .addCommand(
      operatorCommand('list', 'List failing events, oldest first.')
        .option('--after <position>', 'from the last page', position)
        .addOption(limitFlag())
        .action(list),
    )
    .addCommand(
      operatorCommand('retry', 'Try a failing event again now. This releases one that is held.')
        .argument('[id]', 'from the list', position)
        .option('--all', 'instead of an id: all that are not held')
        .action(retry),
    )
    .addCommand(
      operatorCommand('skip', 'Make a failing event a dead letter, so that those behind it go on.')
        .argument('<id>', 'from the list', position)
        .action(skip),
    );

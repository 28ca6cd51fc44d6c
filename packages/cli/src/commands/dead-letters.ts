import { ServerConnError } from '#base';
import type { LetterQuery } from '#console/operations';
import { counted, mostCounted, relative, shorten } from '#console/text';
import { Command } from 'commander';
import { confirm, withProgress } from '../terminal/dialogue.js';
import {
  limitFlag,
  operate,
  operatorCommand,
  printMessage,
  printNext,
  wholeNumber,
  yesFlag,
  type Flags,
} from '../terminal/operate.js';
import { heading, json, line, table, type Cell } from '../terminal/output.js';

const list = (flags: Flags & LetterQuery) =>
  operate(
    flags,
    ({ letterPage }, context) =>
      letterPage(context, { reason: flags.reason, after: flags.after, limit: flags.limit }),
    ({ now, items, next }) => {
      if (items.length === 0) return line('No dead letters.');
      table(
        ['id', 'reason', 'stored', 'what', 'from', 'to'],
        items.map(({ id, reason, createdAt, subject, from, to }) => [
          id,
          ['red', reason],
          relative(createdAt, now),
          ...[subject, from || '-', to].map((text) => shorten(text, 60)),
        ]),
      );
      printNext(next);
    },
  );

const show = (id: string, flags: Flags) =>
  operate(
    flags,
    ({ showLetter }, context) => showLetter(context, { id }),
    ({ reason, message, createdAt, subject, from, to, envelope, payload }) => {
      line(['red', reason], `  ${message}`);
      line();
      const facts = {
        stored: new Date(createdAt).toISOString(),
        [envelope?.kind ?? 'event']: subject,
        from,
        to,
        'idempotency key': envelope?.idempotencyKey,
        headers: envelope?.headers.join(', '),
      };
      table(
        undefined,
        Object.entries(facts).flatMap(([name, value]): Cell[][] =>
          value ? [[['dim', name], value]] : [],
        ),
      );
      heading(
        `${payload.type || 'Payload'}${payload.form === 'numbered' ? ', by field number' : ''}`,
      );
      json(payload.value, '  ');
    },
  );

/** One at a time, so that events for one actor keep their order. Of several, some may be gone. */
async function changeEach(ids: string[], apply: (id: string) => Promise<unknown>) {
  let count = 0;
  const missing: string[] = [];
  const work = async () => {
    for (const id of ids) {
      try {
        await apply(id);
        count++;
      } catch (error) {
        if ((error as ServerConnError).code !== 'NOT_FOUND' || ids.length === 1) throw error;
        missing.push(id);
      }
    }
  };
  await withProgress(() => `${count} of ${ids.length}`, work());
  return { count, missing };
}

const change =
  (verb: 'retry' | 'discard') =>
  (given: string[], flags: Flags & { reason?: string; yes?: true }) =>
    operate(
      flags,
      async (operations, context) => {
        const { reason } = flags;
        const [byId, byReason] = [given.length > 0, reason !== undefined];
        if (byId === byReason)
          throw new ServerConnError('INVALID_ARGUMENT', 'Give either ids or --reason.');
        const ids =
          reason === undefined
            ? [...new Set(given)]
            : await operations.idsWithReason(context, reason);
        if (ids.length === 0) throw operations.notFound('No dead letter has this reason.');
        if (verb === 'discard')
          await confirm(`Discard ${counted(ids.length, 'dead letter')} for good?`, flags.yes);

        const { count, missing } = await changeEach(ids, (id) => operations[verb](context, { id }));
        if (missing.length > 0) process.exitCode = 3;
        const message = [
          `${verb === 'retry' ? 'Retried' : 'Discarded'} ${count} of ${ids.length}.`,
          ...(missing.length > 0 ? [`Not found: ${missing.join(', ')}.`] : []),
          ...(ids.length === mostCounted ? ['There may be more: run it again.'] : []),
        ].join(' ');
        return { count, missing, message };
      },
      printMessage,
    );

const dashHint = 'Put -- before an id that starts with a dash.';

const onLetters = (name: string, description: string) =>
  operatorCommand(name, description)
    .argument('[id...]', 'from the list')
    .showHelpAfterError(dashHint)
    .option('--reason <reason>', 'instead of ids: all with this reason, 10,000 at most');

export const deadLettersCommand = () =>
  new Command('dead-letters')
    .description('Look at messages that could not be delivered, and retry or discard them.')
    .addCommand(
      operatorCommand('list', 'List dead letters, oldest first.')
        .option('--reason <reason>', 'only those with this reason, such as UNROUTED')
        .option('--after <position>', 'from the last page', wholeNumber(0, Number.MAX_SAFE_INTEGER))
        .addOption(limitFlag())
        .action(list),
    )
    .addCommand(
      operatorCommand('show', 'Show a dead letter, with its payload decoded.')
        .argument('<id>', 'from the list')
        .showHelpAfterError(dashHint)
        .action(show),
    )
    .addCommand(
      onLetters('retry', 'Send dead letters on from where they stopped.').action(change('retry')),
    )
    .addCommand(
      onLetters('discard', 'Delete dead letters for good.')
        .addOption(yesFlag())
        .action(change('discard')),
    );

import { defaultLogger, parseOptions, quote, ServerConnError } from '#base';
import { Command, InvalidArgumentError, Option } from 'commander';
import * as v from 'valibot';
import { databaseOf, withDatabaseFlags, type DatabaseFlags } from '../database-flags.js';
import type * as Operations from '#console/operations';
import { withProgress } from './dialogue.js';
import { json, line, shellWord } from './output.js';

export interface Flags extends DatabaseFlags {
  json?: true;
}

/** A command that works on the database. */
export const operatorCommand = (name: string, description: string) =>
  withDatabaseFlags(new Command(name).description(description)).option('--json', 'print JSON');

export const wholeNumber = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
};

export const limitFlag = () =>
  new Option('--limit <count>', 'the size of a page').argParser(wholeNumber(1, 1000)).default(50);

export const yesFlag = () => new Option('-y, --yes', 'do not ask first');

type Work<T> = (operations: typeof Operations, context: Operations.Context) => Promise<T>;

/** Opens the database for `work`. The libraries load only now, so that `--help` is quick. */
export async function withDatabase<T>(flags: Flags, work: Work<T>, { create = false } = {}) {
  const [store, operations] = await Promise.all([import('#store'), import('#console/operations')]);
  const options = v.object({ database: store.databaseOption, schema: store.schemaOption });
  const given = { database: databaseOf(flags), schema: flags.schema };
  const { database: source, schema } = parseOptions('serverconn', options, given);
  const { dataDir } = flags;
  if (dataDir !== undefined && !create && !store.holdsEmbeddedDatabase(dataDir)) {
    const message = `There is no embedded database in ${quote(dataDir)}. Check the path, or make one with "serverconn migrate".`;
    throw new ServerConnError('DATABASE_MISSING', message);
  }
  const database = store.openDatabase(source, { logger: defaultLogger });
  try {
    return await work(operations, { sql: new store.Sql(database, schema) });
  } catch (cause) {
    if (!(cause instanceof ServerConnError) || cause.code !== 'DATABASE_LOCKED') throw cause;
    const message = `A running process has the embedded database in ${quote(dataDir!)} to itself. Stop it, or mount createConsole({ runtime }) in it.`;
    throw new ServerConnError(cause.code, message, { cause });
  } finally {
    await database.close();
  }
}

/** Runs `work` on a schema that is there, and prints its result. */
export async function operate<T>(flags: Flags, work: Work<T>, print: (result: T) => void) {
  const result = await withDatabase(flags, async (operations, context) => {
    await withProgress(() => 'Opening the database', operations.requireSchema(context));
    return work(operations, context);
  });
  if (flags.json) json(result);
  else print(result);
}

export const printMessage = ({ message }: { message: string }) => line(message);

export function printNext(next: string | number | null): void {
  if (next !== null) line(['dim', `There are more: add --after=${shellWord(String(next))}`]);
}

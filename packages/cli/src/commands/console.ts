import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostOf, isLoopback, quote, ServerConnError } from '#base';
import { Command } from 'commander';
import { withDatabaseFlags, type DatabaseFlags } from '../database-flags.js';
import { readSecret } from '../secret-flags.js';
import { stopSignal, withProgress } from '../terminal/dialogue.js';
import { withDatabase } from '../terminal/operate.js';

interface Flags extends DatabaseFlags {
  listen: string;
  passwordFile?: string;
  host?: string[];
  project?: string;
}

const invalid = (message: string) => new ServerConnError('INVALID_OPTIONS', message);

async function run(flags: Flags) {
  const { listen, passwordFile, project } = flags;
  const host = hostOf(listen);
  if (host === undefined) throw invalid(`--listen ${quote(listen)} must be HOST:PORT.`);
  const password = readSecret(passwordFile, 'SERVERCONN_CONSOLE_PASSWORD');
  if (password === undefined && !isLoopback(host)) {
    throw invalid(
      'Without a password the console listens on loopback only. Use an SSH tunnel, or set SERVERCONN_CONSOLE_PASSWORD.',
    );
  }

  const { createConsole } = await import('#console');
  await withDatabase(flags, async ({ requireSchema }, context) => {
    const auth = password === undefined ? undefined : { password };
    const { database, schema } = context.sql;
    const handler = createConsole({ database, schema }, { auth, hosts: flags.host, project });
    await withProgress(() => 'Opening the database', requireSchema(context));
    const server = createServer(handler);
    server.listen(Number(listen.slice(host.length + 1)), host.replace(/^\[|\]$/g, ''));
    await once(server, 'listening');
    const signalled = stopSignal();
    if (!isLoopback(host))
      console.error(
        'warning: this is plain HTTP. Put TLS in front of it, or the password can be read.',
      );
    console.log(`listening on http://${host}:${(server.address() as AddressInfo).port}/`);
    await signalled;
    server.close().closeAllConnections();
  });
}

export const consoleCommand = () =>
  withDatabaseFlags(new Command('console').description('Serve the web console.'))
    .option('--listen <host:port>', 'port 0 picks a free one', '127.0.0.1:7401')
    .option(
      '--password-file <path>',
      'ask for this password (default: $SERVERCONN_CONSOLE_PASSWORD)',
    )
    .option('--host <name...>', 'with a password: the host names under which it is reached')
    .option('--project <path>', "draw the graph from this project's source")
    .action(run);

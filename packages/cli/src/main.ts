#!/usr/bin/env node
import { messageOf, ServerConnError } from '#base';
import { printable } from '#console/text';
import { Command } from 'commander';
import { actorsCommand } from './commands/actors.js';
import { checkCommand } from './commands/check.js';
import { consoleCommand } from './commands/console.js';
import { deadLettersCommand } from './commands/dead-letters.js';
import { doctorCommand } from './commands/doctor.js';
import { edgeCommand } from './commands/edge.js';
import { graphCommand } from './commands/graph.js';
import { handlersCommand } from './commands/handlers.js';
import { mailboxesCommand } from './commands/mailboxes.js';
import { migrateCommand } from './commands/migrate.js';
import { statusCommand } from './commands/status.js';
import { tokenCommand } from './commands/token.js';

const program = new Command('serverconn')
  .description('Runs and operates xstate-serverconn.')
  .addHelpText('after', '\nExit codes: 0 done, 1 failed, 2 doctor found a problem, 3 not found.')
  .addCommand(statusCommand())
  .addCommand(actorsCommand())
  .addCommand(handlersCommand())
  .addCommand(deadLettersCommand())
  .addCommand(mailboxesCommand())
  .addCommand(consoleCommand())
  .addCommand(doctorCommand())
  .addCommand(migrateCommand())
  .addCommand(edgeCommand())
  .addCommand(tokenCommand())
  .addCommand(checkCommand())
  .addCommand(graphCommand());

// A reader that has seen enough, such as `head`, closes the pipe.
process.stdout.on('error', () => {});

try {
  await program.parseAsync();
} catch (error) {
  console.error(`error: ${messageOf(error).split('\n').map(printable).join('\n')}`);
  process.exitCode = error instanceof ServerConnError && error.code === 'NOT_FOUND' ? 3 : 1;
}

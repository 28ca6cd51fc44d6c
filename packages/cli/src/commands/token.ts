import { ServerConnError } from '#base';
import { Command, InvalidArgumentError, Option } from 'commander';
import { jwtSecretFlag, jwtSecretOf } from '../secret-flags.js';

interface Flags {
  mailbox: string;
  ttl: number;
  sendTo?: string[];
  issuer?: string;
  audience?: string;
  jwtSecretFile?: string;
}

const unitMs = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

function parseDuration(text: string): number {
  const [, count, unit] = /^(\d+)([smhd])$/.exec(text) ?? [];
  if (!unit) throw new InvalidArgumentError('Write it as 90s, 15m, 12h or 30d.');
  return Number(count) * unitMs[unit as keyof typeof unitMs];
}

async function printToken(flags: Flags) {
  const secret = jwtSecretOf(flags);
  if (secret === undefined) {
    const message = "Give the edge's secret in SERVERCONN_JWT_SECRET, or with --jwt-secret-file.";
    throw new ServerConnError('INVALID_OPTIONS', message);
  }
  const { mailbox, ttl: ttlMs, sendTo, issuer, audience } = flags;
  const { signToken } = await import('#edge');
  console.log(await signToken({ secret, mailbox, ttlMs, sendTo, issuer, audience }));
}

export const tokenCommand = () =>
  new Command('token')
    .description('Print a token for one mailbox.')
    .requiredOption('--mailbox <name>', 'the mailbox that its holder may use')
    .addOption(
      new Option('--ttl <duration>', 'how long it lasts')
        .argParser(parseDuration)
        .default(unitMs.h, '1h'),
    )
    .option('--send-to <mailbox...>', 'the only mailboxes that its holder may send to')
    .option('--issuer <name>', 'its "iss" claim')
    .option('--audience <name>', 'its "aud" claim')
    .addOption(jwtSecretFlag())
    .action(printToken);

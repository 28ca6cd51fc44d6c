import { createInterface } from 'node:readline/promises';
import { ServerConnError } from '#base';
import { printable } from '#console/text';

/** Returns if the operator agrees. Without a terminal, only `--yes` can say so. */
export async function confirm(question: string, yes: boolean | undefined): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) {
    const message = `${question} There is no terminal to ask on: pass --yes to go ahead.`;
    throw new ServerConnError('NOT_CONFIRMED', message);
  }
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const ended = new Promise<string>((resolve) => prompt.once('close', () => resolve('')));
  const asked = prompt.question(`${printable(question)} [y/N] `).catch(() => '');
  const answer = await Promise.race([asked, ended]);
  prompt.close();
  if (!/^y(es)?$/i.test(answer.trim()))
    throw new ServerConnError('NOT_CONFIRMED', 'Nothing was changed.');
}

/** Shows on standard error how work that takes over a second is going. */
export async function withProgress<T>(status: () => string, work: Promise<T>): Promise<T> {
  const { stderr } = process;
  const clear = stderr.isTTY ? '\r\u001b[K' : '';
  let seconds = 0;
  const timer = setInterval(() => {
    seconds++;
    if (stderr.isTTY) stderr.write(`${clear}${status()} (${seconds} s)`);
    else if (seconds % 10 === 0) stderr.write(`${status()} (${seconds} s)\n`);
  }, 1000);
  try {
    return await work;
  } finally {
    clearInterval(timer);
    if (seconds > 0) stderr.write(clear);
  }
}

/** Call it before saying that the server is up, or a prompt signal would kill the process. */
export const stopSignal = () =>
  new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));

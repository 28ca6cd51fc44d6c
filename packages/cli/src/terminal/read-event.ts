import { isUtf8 } from 'node:buffer';
import { messageOf, ServerConnError } from '#base';
import { parseEvent, readAtMost } from '#console/text';

/** The event in an argument, or for `-` on standard input. */
export async function readEvent(argument: string, maxBytes: number): Promise<unknown> {
  const source = argument === '-' ? process.stdin : [Buffer.from(argument)];
  const whole = await readAtMost(source, maxBytes, 'The event');
  if (!isUtf8(whole))
    throw new ServerConnError('INVALID_ARGUMENT', 'The event is not UTF-8. Save it as UTF-8.');
  try {
    return parseEvent(new TextDecoder().decode(whole));
  } catch (error) {
    const quoting = error instanceof SyntaxError && argument !== '-';
    const message = `${messageOf(error)}${quoting ? ' Put it in single quotes, or pass - to read standard input.' : ''}`;
    throw new ServerConnError('INVALID_ARGUMENT', message);
  }
}

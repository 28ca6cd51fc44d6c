import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

/** Runs `write.js` on the build in this folder, and resolves with the calls that it printed. */
export async function writeWith(build, storage) {
  const args = [join(build, 'test/upgrade/stored/write.js'), JSON.stringify(storage)];
  const child = spawn(process.execPath, args, { timeout: 120_000 });
  const [printed, errors, [, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'exit'),
  ]);
  if (signal !== 'SIGKILL') throw new Error(`write.js did not reach its end. ${errors}`);
  return JSON.parse(printed);
}

import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root } from '../docs/markdown.js';
import { run } from '../package/programs.js';

export const release = { version: '0.1.0', commit: 'be0a1977d77a341e655ccda606af3ff186d684c7' };

/**
 * Builds the released version from git history, in a temporary folder for the caller to remove.
 * Today's `test/` is copied into it, where `import 'xstate-serverconn'` means the released code.
 * So any program of the tests can run on either version.
 */
export async function buildReleased() {
  const folder = mkdtempSync(join(tmpdir(), 'serverconn-released-'));
  try {
    await checkOut(folder);
    // It gets the dependencies of its own lockfile. Only those that npm has not cached are fetched.
    await run(folder, 'npm', 'ci', '--prefer-offline', '--ignore-scripts', '--no-audit');
    await run(folder, 'npm', 'run', 'build', '--', '--filter=./packages/*');
    cpSync(join(root, 'test'), join(folder, 'test'), { recursive: true });
    return folder;
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }
}

async function checkOut(folder) {
  await run(root, 'git', 'cat-file', '-e', release.commit).catch((cause) => {
    const cure = 'If the clone is shallow, run "git fetch --unshallow".';
    throw new Error(`This clone lacks the released commit, ${release.commit}. ${cure}`, { cause });
  });
  await run(root, 'git', 'archive', '--output', join(folder, 'source.tar'), release.commit);
  await run(folder, 'tar', '-xf', 'source.tar');
}

import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const script = fileURLToPath(new URL('run.js', import.meta.url));

/** In a process of its own, since a seed takes over the process's randomness. */
export const simulate = (...flags) =>
  new Promise((resolve) =>
    execFile(process.execPath, [script, ...flags], (_, stdout, stderr) => resolve(stdout + stderr)),
  );

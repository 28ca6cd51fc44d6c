const watchers = new Map<object, () => unknown>();

function onExit(code: number): void {
  if (code !== 0) for (const listener of watchers.values()) listener();
}

/**
 * Calls the listener if the process ends itself with an error, through `process.exit` or an uncaught
 * exception. Without a listener, the watch ends. All the runtimes of a process share one of Node's.
 */
export function watchForCrashes(watcher: object, listener: (() => unknown) | undefined): void {
  const before = watchers.size;
  if (listener) watchers.set(watcher, listener);
  else watchers.delete(watcher);
  if (before === 0 && watchers.size > 0) process.on('exit', onExit);
  if (before > 0 && watchers.size === 0) process.off('exit', onExit);
}

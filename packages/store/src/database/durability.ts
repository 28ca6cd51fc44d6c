/**
 * The value of `synchronous_commit` that our writes need: a commit waits for the disk, and for the
 * disk of any synchronous standby. Only `remote_apply` asks for more, and so is kept.
 */
const needed = `case current_setting('synchronous_commit') when 'remote_apply' then 'remote_apply' else 'on' end`;

/** An expression that makes commits durable, until the session or the transaction ends. */
export const commitDurably = (until: 'session' | 'transaction') =>
  `set_config('synchronous_commit', ${needed}, ${until === 'transaction'})`;

/** Raises the session's setting only if it is too weak, and then yields the one that it had. */
export const raiseIfWeak = `
  with before as materialized (select current_setting('synchronous_commit') as setting)
  select setting, ${commitDurably('session')} from before where setting <> ${needed}`;

/** Undoes `raiseIfWeak`. A session that had followed the server's setting follows it again. */
export const lowerTo = (setting: string) => `
  reset synchronous_commit;
  select set_config('synchronous_commit', '${setting}', false)
  where current_setting('synchronous_commit') <> '${setting}'`;

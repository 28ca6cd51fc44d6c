import { isRequest, type Incoming } from '#wire';
import { retryStorage, type Environment } from '../environment.js';
import type { EdgeError } from '../errors/edge-error.js';
import type { Dispatcher } from '../routing/dispatcher.js';
import { splitAtUpgrade } from '../routing/versions.js';
import type { Decision } from '../seams/intake.js';
import type { Runs } from '../serving/runs.js';
import type { Server } from '../serving/server.js';

interface Parts {
  dispatcher: Dispatcher;
  server: Server;
  runs: Runs;
  outdated: (error: EdgeError) => void;
}

/** A run that is cut short needs nothing more: the edge or the caller sends its request again. */
const ignore = () => {};

/** Takes the envelopes that are for this process alone, and so pass by the cursors. */
export function directReceiver(env: Environment, { dispatcher, server, runs, outdated }: Parts) {
  // Past `replayCacheSize` requests are pushed back. This bounds even the refusals and duplicates.
  const maxRuns = env.settings.replayCacheSize + 10_000;

  return (incoming: Incoming[]): void => {
    const { usable, upgrade } = splitAtUpgrade(env.settings, incoming);
    const stored: Decision[] = [];
    let dropped = 0;
    for (const decision of dispatcher.decide(usable)) {
      if (runs.size >= maxRuns) dropped++;
      else if (decision.kind !== 'queued' || !isRequest(decision.envelope)) stored.push(decision);
      else server.serve(decision.envelope, undefined, decision.message).catch(ignore);
    }
    if (stored.length > 0) {
      const accept = () => retryStorage(env, 'ingress', () => env.intake.accept(stored));
      runs.start(Infinity, undefined, (run) => run.wait(accept())).catch(ignore);
    }
    if (dropped > 0) {
      env.logger.warn(
        { dropped },
        `Live calls were left unanswered, since ${maxRuns} are under way. Raise connection.replayCacheSize, or add processes.`,
      );
    }
    if (upgrade) outdated(upgrade);
  };
}

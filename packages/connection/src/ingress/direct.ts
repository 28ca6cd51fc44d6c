import { isRequest, type Decision, type Incoming } from '#protocol';
import { persist, type Environment } from '../environment.js';
import type { Dispatcher } from '../routing/dispatcher.js';
import { splitAtUpgrade } from '../routing/versions.js';
import type { Jobs } from '../serving/jobs.js';
import type { Server } from '../serving/server.js';
import type { EdgeError } from '../transport/edge-error.js';

interface Parts {
  dispatcher: Dispatcher;
  server: Server;
  jobs: Jobs;
  outdated: (error: EdgeError) => void;
}

/** A job that is cut short needs nothing more: the edge or the caller sends its request again. */
const ignore = () => {};

/** Takes the envelopes that are for this process alone, and so pass by the cursors. */
export function directReceiver(env: Environment, { dispatcher, server, jobs, outdated }: Parts) {
  // Past `replayCacheSize` requests are pushed back. This bounds even the refusals and duplicates.
  const maxJobs = env.settings.replayCacheSize + 10_000;

  return (incoming: Incoming[]): void => {
    const { usable, upgrade } = splitAtUpgrade(env.settings, incoming);
    const stored: Decision[] = [];
    let dropped = 0;
    for (const decision of dispatcher.decide(usable)) {
      if (jobs.size >= maxJobs) dropped++;
      else if (decision.kind !== 'queued' || !isRequest(decision.envelope)) stored.push(decision);
      else server.serve(decision.envelope, undefined, decision.message).catch(ignore);
    }
    if (stored.length > 0) {
      const accept = () => persist(env, 'ingress', () => env.intake.accept(stored));
      jobs.run(Infinity, undefined, (job) => job.wait(accept())).catch(ignore);
    }
    if (dropped > 0) {
      env.logger.warn(
        { dropped },
        `Live calls were left unanswered, since ${maxJobs} are under way. Raise connection.replayCacheSize, or add processes.`,
      );
    }
    if (upgrade) outdated(upgrade);
  };
}

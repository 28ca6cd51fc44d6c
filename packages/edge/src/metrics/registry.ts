import { durationBuckets, systemClock, withDeadline } from '#base';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Services } from '../services.js';

const backlogTimeoutMs = 2000;

// Once for the process, since prom-client cannot stop the observers that these start.
const ofProcess = new Registry();
collectDefaultMetrics({ register: ofProcess });

export const { contentType } = ofProcess;

/** Returns a function that writes one edge's metrics in Prometheus's text format. */
export function metricsPage(services: Pick<Services, 'monitor' | 'backlog'>) {
  const { monitor } = services;
  const own = new Registry();
  const named = (name: string, help: string, ...labelNames: string[]) => ({
    name: `serverconn_edge_${name}`,
    help,
    labelNames,
    registers: [own],
  });
  const envelopes = new Counter(named('envelopes_total', 'Envelopes taken.', 'way'));
  const refusals = new Counter(named('refusals_total', 'Refusals given.', 'code'));
  const links = new Gauge(named('links', 'Processes linked to this edge.'));
  const pulls = new Gauge(named('waiting_pulls', 'Pulls that have not been answered.'));
  const databaseUp = new Gauge(named('database_up', 'Whether the backlog could be read.'));
  const waiting = new Gauge(named('backlog_envelopes', 'Envelopes in all mailboxes.'));
  const waitingBytes = new Gauge(named('backlog_bytes', 'Their size.'));
  const commits = new Histogram({
    ...named('commit_duration_seconds', 'From offering envelopes until they are stored.'),
    buckets: durationBuckets,
  });
  monitor.onCommit = (seconds) => commits.observe(seconds);
  const all = Registry.merge([own, ofProcess]);

  // Scrapes share one query, and an outage does not take the other metrics with it.
  let reading: ReturnType<Services['backlog']> | undefined;
  async function readBacklog() {
    reading ??= services.backlog().finally(() => (reading = undefined));
    const deadline = { clock: systemClock, timeoutMs: backlogTimeoutMs, late: () => 'late' };
    return withDeadline(deadline, () => reading!).catch(() => undefined);
  }

  return async (): Promise<string> => {
    const backlog = await readBacklog();
    databaseUp.set(backlog ? 1 : 0);
    if (backlog) {
      waiting.set(backlog.envelopes);
      waitingBytes.set(backlog.bytes);
    } else for (const unknown of [waiting, waitingBytes]) unknown.remove();
    links.set(monitor.totals.links);
    pulls.set(monitor.totals.pulls);
    envelopes.reset();
    for (const way of ['stored', 'direct'] as const) envelopes.inc({ way }, monitor.totals[way]);
    refusals.reset();
    for (const [code, total] of monitor.refusals) refusals.inc({ code }, total);
    return all.metrics();
  };
}

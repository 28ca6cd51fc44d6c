import { countOption, nameOption, parseOptions, systemClock } from '#base';
import { inspection } from '#store';
import * as v from 'valibot';
import * as operations from '../operations/index.js';
import type { Context } from '../operations/index.js';
import { listedStatuses } from '../text/format.js';

const limit = 50;
const promptEveryMs = 700;

const address = { type: nameOption, key: nameOption };
const failingEvent = { id: v.pipe(countOption(), v.safeInteger('is too large')) };

function endpoint<Entries extends v.ObjectEntries, Result>(
  entries: Entries,
  run: (
    context: Context,
    input: v.InferOutput<v.ObjectSchema<Entries, undefined>>,
  ) => Promise<Result>,
) {
  const schema = v.object(entries);
  return (context: Context, input: v.InferInput<typeof schema>) =>
    run(context, parseOptions('The request', schema, input));
}

/** What the page can ask for: reads by GET, with a query, and writes by POST, with JSON. */
export function createApi(project: string | undefined) {
  let promptedAt = 0;
  let scanned: Promise<operations.Graph> | undefined;

  /** Asks for fresh totals, so that the next overview has rates. However many pages are open, seldom. */
  function prompt({ sql }: Context): void {
    if (systemClock.now() - promptedAt < promptEveryMs) return;
    promptedAt = systemClock.now();
    // A standby cannot notify. Its rates follow the usual heartbeat.
    inspection.promptReports(sql).catch(() => {});
  }

  const reads = {
    overview: endpoint({}, (context) =>
      operations.overview(context).finally(() => prompt(context)),
    ),
    states: endpoint({ type: v.optional(nameOption) }, operations.stateCounts),
    actors: endpoint(
      {
        type: nameOption,
        state: v.optional(nameOption),
        status: v.optional(v.picklist(listedStatuses)),
        after: v.optional(nameOption),
      },
      (context, query) => operations.actorPage(context, { ...query, limit }),
    ),
    actor: endpoint(address, operations.showActor),
    letters: endpoint(
      {
        reason: v.optional(nameOption),
        after: v.optional(
          v.pipe(v.string(), v.regex(/^\d{1,15}$/, 'must be a number'), v.transform(Number)),
        ),
      },
      (context, query) => operations.letterPage(context, { ...query, limit }),
    ),
    letter: endpoint({ id: nameOption }, operations.showLetter),
    graph: endpoint({}, (context) =>
      project === undefined
        ? operations.storedGraph(context)
        : (scanned ??= operations.sourceGraph(project)),
    ),
  };
  const writes = {
    pause: endpoint(address, operations.pause),
    resume: endpoint({ ...address, skip: v.optional(v.boolean()) }, operations.resume),
    send: endpoint({ ...address, event: v.unknown() }, operations.send),
    retry: endpoint({ id: nameOption }, operations.retry),
    discard: endpoint({ id: nameOption }, operations.discard),
    retryEvent: endpoint(failingEvent, operations.retryEvent),
    retryAllEvents: endpoint({}, operations.retryAllEvents),
    skipEvent: endpoint(failingEvent, operations.skipEvent),
  };
  return { reads, writes };
}

export type Api = ReturnType<typeof createApi>;

import type { Work } from '#durable/storage';
import { workAsJson } from '../actors/writes.js';
import type { Changes } from '../commit/changes.js';
import type { Writer } from '../commit/writer.js';
import { nameOf, type Place } from '../members/suspect-rows.js';
import { Batcher } from '../work/batcher.js';

/** That work is about to run, that it is above suspicion, or that it has been stopped unfinished. */
export type SuspectRecord = Place &
  (
    | { is: 'running'; strikes: number; work: Work | null; code: string }
    | { is: 'cleared' | 'released' }
  );

/** Writes to the table of suspects. One statement must not change a row twice, so only the latest record of each place is sent. */
export function recorder(writer: Writer, holder: string): (record: SuspectRecord) => Promise<void> {
  const batcher = new Batcher<SuspectRecord, void>(10_000, async (records) => {
    const changes = { suspected: [], clearedSuspects: [], releasedSuspects: [] } as Required<
      Pick<Changes, 'suspected' | 'clearedSuspects' | 'releasedSuspects'>
    >;
    for (const record of new Map(records.map((each) => [nameOf(each), each])).values()) {
      if (record.is === 'running')
        changes.suspected.push({ ...record, holder, work: workAsJson(record.work) });
      else changes[`${record.is}Suspects`].push({ ...record, holder });
    }
    await writer.commit(changes);
    return [];
  });
  // Without its record a death goes uncounted, which is no reason to hold up the work.
  return (record) => batcher.add(record).catch(() => {});
}

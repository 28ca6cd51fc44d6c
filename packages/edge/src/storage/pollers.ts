import type { Clock } from '#base';
import { Batcher, pgArray, type HotQuery, type Queryable, type Sql } from '#store';
import { sql } from 'kysely';
import { LRUCache } from 'lru-cache';

const save: HotQuery<unknown> = (at) => sql`
  insert into ${at('pollers')} select * from unnest($1::text[], $2::int8[]) given (mailbox, app_version)
  where app_version is distinct from (select app_version from ${at('pollers')} where mailbox = given.mailbox)
  order by mailbox collate "C"
  on conflict (mailbox) do update set app_version = excluded.app_version`;

const find: HotQuery<{ version: number }> = (at) =>
  sql`select app_version as version from ${at('pollers')} where mailbox = $1`;

/** Another edge may have written a different version since, so what we wrote is not trusted for long. */
const trustedMs = 60_000;

/** The application version in which each mailbox that polls has last sent. */
export class Pollers {
  readonly #written = new LRUCache<string, { version: number; at: number }>({ max: 20_000 });
  readonly #writes = new Batcher<[string, number], void>(5000, async (noted) => {
    const latest = new Map(noted);
    const values = [pgArray('text', [...latest.keys()]), pgArray('int8', [...latest.values()])];
    await this.queries.run(save, values, await this.session());
    return [];
  });

  constructor(
    private readonly queries: Sql,
    private readonly clock: Clock,
    private readonly session: () => Promise<Queryable>,
  ) {}

  async note(mailbox: string, version: number): Promise<void> {
    const written = this.#written.get(mailbox);
    if (written?.version === version && this.clock.now() - written.at < trustedMs) return;
    await this.#writes.add([mailbox, version]);
    this.#written.set(mailbox, { version, at: this.clock.now() });
  }

  async versionOf(mailbox: string): Promise<number | undefined> {
    const [row] = await this.queries.run(find, [mailbox], await this.session());
    return row?.version;
  }
}

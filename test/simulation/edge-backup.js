import { decodeEnvelope, RpcMeta_Kind as Kind } from '#wire';
import { fromBinary } from '@bufbuild/protobuf';
import { add, echo, handledKey, killerKey, sayGoodbye } from './application.js';

/** Where an envelope's event is applied, and its number. Calls have neither: their callers ask again. */
function eventIn({ rpc, body }) {
  if (rpc?.kind !== Kind.EVENT) return undefined;
  const read = ({ input }) => fromBinary(input, body.value);
  if (rpc.method === add.name) return read(add);
  if (rpc.method === sayGoodbye.name) return { key: handledKey, n: Number(read(sayGoodbye).name) };
  return rpc.method === echo.name ? { key: killerKey, n: 0 } : undefined;
}

/** A copy of every table of the edges, and a record of the mail that they have stored since. */
export class EdgeBackup {
  #database;
  #edge;

  constructor(stage) {
    this.#database = stage.database;
    this.#edge = stage.schema('edge');
  }

  take() {
    return this.#database.script(`
      create schema backup;
      ${this.#forEachTable('create table backup.%2$I as table %1$I.%2$I')}
      create table backup.accepted (bytes bytea, period text default 'between');
      create function backup.record() returns trigger language plpgsql as $$ begin
        insert into backup.accepted values (new.bytes);
        return null;
      end $$;
      ${this.#startRecording()}`);
  }

  restore() {
    return this.#database.script(`
      drop trigger record on ${this.#edge}.mail;
      create table backup.overwritten as table ${this.#edge}.mail;
      ${this.#forEachTable('delete from %1$I.%2$I; insert into %1$I.%2$I overriding system value table backup.%2$I')}
      alter table backup.accepted alter period set default 'after';
      ${this.#startRecording()}`);
  }

  /**
   * Deletes the backup, and returns the events that the restore may have lost: those that the edge
   * accepted only between the two, and that no reader had acked by the restore.
   */
  async discard() {
    const rows = await this.#database.query({
      text: `select bytes, period from backup.accepted
        union all select bytes, 'before' from backup.mail
        union all select bytes, 'unacked' from backup.overwritten`,
    });
    await this.#database.script('drop schema backup cascade');
    const events = new Map();
    for (const { bytes, period } of rows) {
      const envelope = decodeEnvelope(bytes);
      const event = eventIn(envelope);
      if (!event) continue;
      const id = `${event.key} ${event.n} ${envelope.idempotencyKey}`;
      if (!events.has(id)) events.set(id, { key: event.key, n: event.n, periods: new Set() });
      events.get(id).periods.add(period);
    }
    const wiped = [...events.values()].filter(
      ({ periods }) => periods.has('between') && periods.has('unacked') && !periods.has('before'),
    );
    return wiped.map(({ key, n, periods }) => ({ key, n, cameAgain: periods.has('after') }));
  }

  #startRecording() {
    return `create trigger record after insert on ${this.#edge}.mail
      for each row execute function backup.record();`;
  }

  #forEachTable(statement) {
    return `do $$ declare name text; begin
      for name in select tablename from pg_tables where schemaname = '${this.#edge}' loop
        execute format('${statement}', '${this.#edge}', name);
      end loop;
    end $$;`;
  }
}

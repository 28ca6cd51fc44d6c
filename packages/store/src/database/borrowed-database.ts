import type { Database, Session } from './database.js';
import { databaseClosed } from './errors.js';

/** A view of a database that someone else opened. Closing it ends only its own sessions. */
export function borrowDatabase(lender: Database): Database {
  const sessions = new Set<Session>();
  let closed = false;
  return {
    query: (statement) => (closed ? Promise.reject(databaseClosed()) : lender.query(statement)),
    script: (text) => (closed ? Promise.reject(databaseClosed()) : lender.script(text)),
    async connect() {
      const session = await lender.connect();
      if (closed) {
        await session.close();
        throw databaseClosed();
      }
      sessions.add(session);
      void session.ended.then(() => sessions.delete(session));
      return session;
    },
    async close() {
      closed = true;
      await Promise.all([...sessions].map((session) => session.close()));
    },
  };
}

import { expectTypeOf } from 'expect-type';
import { createRuntime, durable, handle, route, type Client } from 'xstate-serverconn';
import { Desk, type Book, type Loan } from '../gen/lending/v1/lending_pb.js';
import { bookCopy, bookReader, borrow, giveBack, lookUp, overdue, renew } from './lending.js';

const database = 'postgres://localhost/lending';
declare const desk: Client<typeof Desk>;
const key = () => 'k';

const runtime = createRuntime({
  database,
  actors: { bookCopy, bookReader: durable(bookReader, { autoCreate: false }) },
  routes: [
    route(borrow, { actor: 'bookCopy', key: (message, meta) => message.reader + meta.sender }),
    route(overdue, { actor: 'bookReader', key, event: (m) => ({ type: 'fine', cents: m.days }) }),
    route(renew, { systemId: 'screen' }),
    handle(lookUp, async (book) => ({ isbn: book.isbn })),
    handle(renew, (loan) => loan),
    handle(renew, async (loan) => ({ ...loan, dueMs: 2n })),
    handle(renew, async ({ isbn }) => (isbn ? { isbn } : { dueMs: 0n })),
    handle(renew, () => ({})),
    handle(renew, () => Promise.reject(new Error('closed'))),
    handle(renew, async () => {
      throw new Error('closed');
    }),
    handle(renew, (loan): Promise<Loan> => desk.renew(loan)),
    handle(lookUp, ({ authors }) => ({ authors: authors.map((name) => name.trim()) })),
    handle(lookUp, async () => ({ form: { case: 'pages', value: 3 } })),
    handle(lookUp, async () => ({ form: { case: 'recording', value: { seconds: 3n } } })),
    handle(lookUp, async (book) => ({ notes: book.notes, form: book.form, copies: book.copies })),
    handle(lookUp, () => ({ notes: { a: [1, { b: null }] }, copies: { main: { isbn: '' } } })),
    handle(lookUp, async () => ({ authors: ['Ada'] })),
    handle(overdue, async () => {}),
    handle(giveBack, (_, { signal }) => signal.throwIfAborted()),
    // @ts-expect-error no such actor
    route(borrow, { actor: 'bookCpoy', key }),
    // @ts-expect-error the machine takes no such message
    route(lookUp, { actor: 'bookCopy', key }),
    // @ts-expect-error another actor's event
    route(overdue, { actor: 'bookCopy', key, event: () => ({ type: 'fine', cents: 1 }) }),
    // @ts-expect-error an int64 is a bigint
    handle(borrow, () => ({ dueMs: 1 })),
    // @ts-expect-error the same, later
    handle(borrow, async () => ({ dueMs: 1 })),
    // @ts-expect-error no response
    handle(borrow, async () => {}),
    // @ts-expect-error no such field, beside a right one
    handle(borrow, async () => ({ isbn: '', due: 1n })),
  ],
});

runtime.addRoutes(route(giveBack, { actor: 'bookCopy', key: (loan) => loan.isbn }));
// @ts-expect-error no such actor
runtime.addRoutes(route(giveBack, { actor: 'shelf', key }));
// @ts-expect-error its input needs more than a key
createRuntime({ database, actors: { bookReader } });
// @ts-expect-error its input needs more than a key, and it would still be created from one
createRuntime({ database, actors: { bookReader: durable(bookReader, { version: 2 }) } });
// @ts-expect-error the migrated context lacks a field
durable(bookCopy, { version: 2, migrate: ({ value }) => ({ value, context: { isbn: '' } }) });
durable(bookCopy, {
  version: 2,
  migrate: ({ children, ...root }) => ({ ...root, children: { ...children, retired: null } }),
});
durable(bookCopy, {
  version: 3,
  migrate: ({ value, context, previous, children }) => ({
    value: previous?.version === 1 ? previous.value : value,
    context: { ...context, holder: previous?.context.holder ?? context.holder },
    reenter: true,
    children: children?.kid && { kid: { ...children.kid, reenter: true } },
  }),
});
// @ts-expect-error an actor that has never been migrated has no `previous`
durable(bookCopy, { version: 2, migrate: ({ previous }) => previous });
// @ts-expect-error `reenter` is true or false
durable(bookCopy, { version: 2, migrate: (stored) => ({ ...stored, reenter: 'lent' }) });
expectTypeOf(await runtime.checkDeploy()).toEqualTypeOf<{
  checked: number;
  problems: { actor: string; key: string; error: Error }[];
}>();

const copy = runtime.actors.bookCopy.get('k');
const snapshot = await copy.apply({ type: 'lost' });
expectTypeOf(snapshot.context.holder).toEqualTypeOf<string>();
expectTypeOf(snapshot.value).toEqualTypeOf<'cataloguing' | 'shelved' | 'lent'>();
copy.on('lent', (event) => expectTypeOf(event.to).toEqualTypeOf<string>());
await runtime.actors.bookCopy.list({ state: 'lent', tag: 'out' });
await runtime.actors.bookReader.get('k').create({ name: 'Ada' });
// @ts-expect-error no such actor
runtime.actors.shelf.get('k');
// @ts-expect-error no such event
await copy.send({ type: 'found' });
// @ts-expect-error no such state
await copy.waitFor((committed) => committed.matches('burnt'));
// @ts-expect-error no such state
await runtime.actors.bookCopy.list({ state: 'burnt' });
// @ts-expect-error no such tag
snapshot.hasTag('in');
// @ts-expect-error it emits no such event
copy.on('burnt', () => {});
// @ts-expect-error the name is missing
await runtime.actors.bookReader.get('k').create({});

expectTypeOf(runtime.client(Desk, { to: 'main' })).toEqualTypeOf(desk);
expectTypeOf(await desk.iSBNLookup({ isbn: '1' })).toEqualTypeOf<Book>();
expectTypeOf(await runtime.request(borrow, { book: { isbn: '1' } })).toEqualTypeOf<Loan>();
expectTypeOf(await runtime.awaitResponse(borrow, 'id')).toEqualTypeOf<Loan>();
expectTypeOf(desk).not.toHaveProperty('browse');
// @ts-expect-error no such field
await desk.borrow({ isbn: '1' });
// @ts-expect-error a field of the wrong type
await runtime.send(overdue, { days: '1' });
// @ts-expect-error it has no output
await runtime.request(overdue, {});

void runtime.request(renew, {}, { correlationId: 'c' });
void desk.renew({}, { correlationId: 'c' });
// @ts-expect-error One id cannot serve every call of a client.
runtime.client(Desk, { correlationId: 'c' });
handle(giveBack, (_, { messageId, correlationId, sequence }) => {
  expectTypeOf([messageId, correlationId]).toEqualTypeOf<string[]>();
  expectTypeOf(sequence).toBeNumber();
});

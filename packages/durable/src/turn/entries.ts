import { asBuffer } from '#wire';
import type { ActorAddress, Entry } from '../records.js';

/** What an entry in an actor's inbox is, and so what its body holds. */
export type EntryKind =
  | 'event' // a saved event
  | 'create' // the encoded input
  | 'input' // an encoded `TreeInput`, which may tell that some of the actor's effects have ended
  | 'progress' // the same, from an effect that goes on
  | 'response' // the response to a durable call, in base64
  | 'reply' // the answer that someone else gave to this actor's request, in base64
  | 'watch' // the id of a process that wants to hear of its changes
  | 'unwatch'
  | 'visit' // nothing: a deploy has changed what the actor's states do by themselves
  | 'void' // nothing: the actor was deleted while this waited
  | 'news'; // not for an actor but for a process: results and updates from another

/** A request that came with an event. */
export interface Asked {
  /** Where the answer goes. Opaque here. */
  asker: string;
  expiresAt?: number | undefined;
  /** The step's commit is the answer. */
  acknowledge?: boolean | undefined;
}

export interface EntryMeta {
  /** False if the event must not create its actor. */
  create?: false | undefined;
  /** The encoded input to create the actor with, if it is missing. */
  input?: string | undefined;
  request?: Asked | undefined;
  callId?: string;
  requestId?: string;
  /** The W3C `traceparent` of the span that sent it. */
  trace?: string;
}

export function entryFor(
  { actor, key }: ActorAddress,
  kind: EntryKind,
  body: string,
  extras: {
    sender?: string;
    id?: string | null;
    ticket?: string;
    meta?: EntryMeta | undefined;
  } = {},
): Entry {
  const { sender = '', id = null, ticket = null } = extras;
  const meta = extras.meta ? JSON.stringify(extras.meta) : null;
  return { queue: actor, key, kind, sender, id, ticket, body, meta };
}

export const replyEntry = (owner: ActorAddress, requestId: string, answer: Uint8Array) =>
  entryFor(owner, 'reply', toBase64(answer), { meta: { requestId } });

const noMeta: EntryMeta = {};

export const metaOf = ({ meta }: Entry) =>
  meta === null ? noMeta : (JSON.parse(meta) as EntryMeta);

export const withTrace = (entry: Entry, trace: string | undefined): Entry =>
  trace === undefined ? entry : { ...entry, meta: JSON.stringify({ ...metaOf(entry), trace }) };

/** Names a receipt, and so a request, within one actor. */
export const requestIdOf = (sender: string, id: string) => JSON.stringify([sender, id]);

export const toBase64 = (bytes: Uint8Array) => asBuffer(bytes).toString('base64');

export const fromBase64 = (text: string): Uint8Array => Buffer.from(text, 'base64');

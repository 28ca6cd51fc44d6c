import type { RpcMeta_Kind as Kind } from '#wire';
import type { Addressed } from '../storage/mailboxes.js';
import { bytesType, FieldReader, varintType } from './field-reader.js';

/** An envelope's bytes, with the fields by which the edge checks and delivers it. */
export interface Labelled extends Addressed {
  /** The recipient as its sender wrote it, which may be `<server>:<client>`. */
  addressedTo: string;
  /** By the sender's clock, as `expiresAtMs` is until the envelope has been admitted. */
  createdAtMs: number;
  protocolVersion: number;
  appVersion: number;
  kind: Kind;
  service: string;
  method: string;
  correlationId: string;
  replyTo: string;
}

/**
 * Reads those fields and checks the form of the rest: an envelope that its recipient could not
 * decode would make every pull of that mailbox fail. The numbers are those of `mailbox.proto`.
 */
export function readLabel(bytes: Uint8Array): Labelled {
  const label: Labelled = {
    bytes,
    sender: '',
    recipient: '',
    addressedTo: '',
    createdAtMs: 0,
    expiresAtMs: 0,
    protocolVersion: 0,
    appVersion: 0,
    kind: 0,
    service: '',
    method: '',
    correlationId: '',
    replyTo: '',
  };
  for (const reader = FieldReader.over(bytes); reader.next();) {
    const { field } = reader;
    if (field === 1) label.protocolVersion = reader.uint32();
    else if (field === 2 || field === 3 || field === 8) reader.checkText();
    else if (field === 4) label.sender = reader.text();
    else if (field === 5) label.recipient = label.addressedTo = reader.text();
    else if (field === 6) label.createdAtMs = readTime(reader);
    else if (field === 7) label.expiresAtMs = readTime(reader);
    else if (field === 9) checkHeader(reader.message());
    else if (field === 10) checkBody(reader.message());
    else if (field === 11) readRpc(reader.message(), label);
    else if (field === 12) reader.expect(varintType);
    else if (field === 13) label.appVersion = reader.uint32();
  }
  return label;
}

/** A negative time, which reads here as a huge one, counts as none. */
function readTime(reader: FieldReader): number {
  reader.expect(varintType);
  return Number.isSafeInteger(reader.value) ? reader.value : 0;
}

function checkHeader(reader: FieldReader) {
  while (reader.next()) {
    if (reader.field > 2) throw new Error('a header is more than a name and a value');
    reader.checkText();
  }
}

function checkBody(reader: FieldReader) {
  while (reader.next()) {
    if (reader.field === 1) reader.checkText();
    else if (reader.field === 2) reader.expect(bytesType);
  }
}

function readRpc(reader: FieldReader, label: Labelled) {
  while (reader.next()) {
    const { field } = reader;
    if (field === 1) label.kind = reader.uint32() | 0;
    else if (field === 2) label.service = reader.text();
    else if (field === 3) label.method = reader.text();
    else if (field === 4) label.correlationId = reader.text();
    else if (field === 5) label.replyTo = reader.text();
  }
}

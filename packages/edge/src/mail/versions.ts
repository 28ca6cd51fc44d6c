import {
  appVersionsField,
  appVersionsOf,
  decodeEnvelope,
  extendEnvelope,
  RpcMeta_Kind as Kind,
} from '#wire';
import { FieldReader } from './field-reader.js';

/** Whether its sender speaks several application versions. Few do, so this decodes nothing. */
export function offersVersions(bytes: Uint8Array): boolean {
  for (const reader = FieldReader.over(bytes); reader.next();)
    if (reader.field === appVersionsField) return true;
  return false;
}

/**
 * The envelope in its reader's version, if its sender speaks that. It is chosen only now, since the
 * sender may never have heard from this reader. A response keeps the version of its request.
 */
export function inVersion(bytes: Uint8Array, version: number | undefined): Uint8Array {
  if (version === undefined || !offersVersions(bytes)) return bytes;
  const envelope = decodeEnvelope(bytes);
  return envelope.rpc?.kind !== Kind.RESPONSE && appVersionsOf(envelope).indexOf(version) > 0
    ? extendEnvelope(bytes, { arkProtocolVersion: version })
    : bytes;
}

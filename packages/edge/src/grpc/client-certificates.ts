import type { ServerHttp2Stream } from 'node:http2';
import type { PeerCertificate, TLSSocket } from 'node:tls';
import { ServerCredentials } from '@grpc/grpc-js';
import type { EdgeSettings } from '../options.js';

/** Asks for a client's certificate, and takes any or none. grpc-js can only demand a verified one. */
class OptionalCertificates extends ServerCredentials {
  constructor(tls: { cert: Buffer; key: Buffer }) {
    super({ requestCert: true, rejectUnauthorized: false }, { cert: tls.cert, key: tls.key });
  }

  override _equals(other: ServerCredentials): boolean {
    return other === this;
  }
}

export function credentialsFor({ tls, auth }: EdgeSettings): ServerCredentials {
  if (!tls) return ServerCredentials.createInsecure();
  if (auth && !tls.ca) return new OptionalCertificates(tls);
  const pair = { cert_chain: tls.cert, private_key: tls.key };
  return ServerCredentials.createSsl(tls.ca ?? null, [pair], tls.ca !== undefined);
}

/**
 * What the client showed, whoever signed it. grpc-js's `getAuthContext` hides a certificate that it
 * has not verified, so this goes to the call's socket.
 */
export function certificateOf(call: object): PeerCertificate | undefined {
  const { stream } = (call as { call: { stream: ServerHttp2Stream } }).call;
  const certificate = (stream.session?.socket as TLSSocket | undefined)?.getPeerCertificate();
  return certificate?.raw ? certificate : undefined;
}

import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { durableCorrelationPrefix } from '#connection';
import type { ActorAddress } from '#durable';

const algorithm = 'aes-256-gcm';
const [ivBytes, tagBytes] = [12, 16];

/**
 * A durable call's correlation id says which actor made it, so that no table of calls is needed.
 * It is sealed, because the actor's key is none of the other side's business.
 */
export class CallIds {
  #key = Buffer.alloc(0);

  useSecret(secret: string): void {
    this.#key = createHash('sha256').update(secret).digest();
  }

  seal({ actor, key }: ActorAddress, callId: string): string {
    const iv = randomBytes(ivBytes);
    const cipher = createCipheriv(algorithm, this.#key, iv);
    const sealed = [
      iv,
      cipher.update([actor, key, callId].join('\0')),
      cipher.final(),
      cipher.getAuthTag(),
    ];
    return durableCorrelationPrefix + Buffer.concat(sealed).toString('base64url');
  }

  /** Undefined for an id that is not ours. */
  open(correlationId: string): (ActorAddress & { callId: string }) | undefined {
    const sealed = Buffer.from(correlationId.slice(durableCorrelationPrefix.length), 'base64url');
    try {
      const decipher = createDecipheriv(algorithm, this.#key, sealed.subarray(0, ivBytes), {
        authTagLength: tagBytes,
      });
      decipher.setAuthTag(sealed.subarray(-tagBytes));
      const text = Buffer.concat([
        decipher.update(sealed.subarray(ivBytes, -tagBytes)),
        decipher.final(),
      ]);
      const [actor, key, callId] = text.toString().split('\0') as [string, string, string];
      return { actor, key, callId };
    } catch {
      return undefined;
    }
  }
}

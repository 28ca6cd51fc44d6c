import {
  countOption,
  isLoopback,
  mailboxOption,
  parseOptions,
  StatusError,
  systemClock,
} from '#base';
import * as errors from 'jose/errors';
import { createRemoteJWKSet } from 'jose/jwks/remote';
import { SignJWT } from 'jose/jwt/sign';
import { jwtVerify, type JWTVerifyGetKey } from 'jose/jwt/verify';
import * as v from 'valibot';
import type { Auth } from './auth.js';

/** A secret that you share with whoever signs the tokens, or the keys of an identity provider. */
export type JwtAuthOptions = (
  | { secret: string | Uint8Array; issuer?: string | undefined; audience?: string | undefined }
  | { jwksUrl: string | URL; issuer: string; audience: string }
) & {
  /** How long before its `nbf` and after its `exp` a token is accepted. Default 30,000. */
  clockToleranceMs?: number | undefined;
};

/** The options of `signToken`. */
export interface TokenOptions {
  /** At least 32 bytes. */
  secret: string | Uint8Array;
  mailbox: string;
  /** Rounded up to the second. Default: one hour. */
  ttlMs?: number | undefined;
  /** The mailboxes that its holder may send events and requests to. Default: any. */
  sendTo?: readonly string[] | undefined;
  issuer?: string | undefined;
  audience?: string | undefined;
}

const secretOption = v.pipe(
  v.custom<string | Uint8Array>(
    (value) =>
      (typeof value === 'string' || ArrayBuffer.isView(value)) &&
      Buffer.byteLength(value as Uint8Array) >= 32,
    'must be at least 32 bytes long. Make one with `openssl rand -hex 32`',
  ),
  v.transform((secret) => new Uint8Array(Buffer.from(secret))),
);

const jwksUrlOption = v.pipe(
  v.unknown(),
  v.transform(String),
  v.check((text) => URL.canParse(text), 'must be a URL'),
  v.transform((text) => new URL(text)),
  v.check(
    ({ protocol, hostname }) =>
      protocol === 'https:' || (protocol === 'http:' && isLoopback(hostname)),
    'must be an https URL',
  ),
);

const claim = v.pipe(v.string(), v.nonEmpty('must not be empty'));
const optionalClaims = { issuer: v.optional(claim), audience: v.optional(claim) };

const clockToleranceMs = v.optional(countOption(0), 30_000);

const jwtAuthOptions = v.lazy((options) =>
  'jwksUrl' in Object(options)
    ? v.strictObject({ jwksUrl: jwksUrlOption, issuer: claim, audience: claim, clockToleranceMs })
    : v.strictObject({ secret: secretOption, ...optionalClaims, clockToleranceMs }),
);

const mailboxClaims = v.object({
  sub: mailboxOption,
  exp: v.number(),
  send_to: v.optional(v.array(mailboxOption)),
});

/** Any other error is a fault of the key server, not of the token. */
const badTokenErrors = [
  errors.JWTExpired,
  errors.JWTClaimValidationFailed,
  errors.JWTInvalid,
  errors.JOSEAlgNotAllowed,
  errors.JOSENotSupported,
  errors.JWKSNoMatchingKey,
  errors.JWKSMultipleMatchingKeys,
];

const refuse = (reason: string) => new StatusError('UNAUTHENTICATED', reason);

/** Accepts JWTs. `sub` is the mailbox, `exp` is required, and `send_to` may list its recipients. */
export function jwtAuth(options: JwtAuthOptions): Auth {
  const settings = parseOptions('jwtAuth', jwtAuthOptions, options);
  const { issuer, audience, clockToleranceMs: toleranceMs } = settings;
  // The short cool-down lets a key that was just rotated in be found.
  const getKey: JWTVerifyGetKey =
    'secret' in settings
      ? () => settings.secret
      : createRemoteJWKSet(settings.jwksUrl, { cooldownDuration: 1000 });
  const algorithms = 'secret' in settings ? ['HS256', 'HS384', 'HS512'] : undefined;

  return async ({ token, nowMs }) => {
    if (!token) throw refuse('The edge needs a token. Set connection.token.');
    const checks = { issuer, audience, algorithms, requiredClaims: ['exp'] };
    const { payload } = await jwtVerify(token, getKey, {
      ...checks,
      clockTolerance: toleranceMs / 1000,
      currentDate: new Date(nowMs),
    }).catch((error: Error) => {
      if (error instanceof errors.JWTExpired)
        throw refuse('The token has expired. Make connection.token a function that renews it.');
      if (error instanceof errors.JWSSignatureVerificationFailed)
        throw refuse("The token's signature is wrong. Sign it with the edge's secret or key.");
      if (error instanceof errors.JWSInvalid)
        throw refuse('The token is not a JWT. Give what signToken makes, without "Bearer".');
      const isBad = badTokenErrors.some((kind) => error instanceof kind);
      throw isBad ? refuse(`The token is not valid: ${error.message.slice(0, 200)}.`) : error;
    });
    if (!v.is(mailboxClaims, payload)) {
      throw refuse('The token\'s "sub" must be a mailbox, and its "send_to" a list of mailboxes.');
    }
    // A link is asked for a new token on time. One that is shown late lasts for the tolerance.
    const dueAtMs = payload.exp * 1000;
    const expiresAtMs = nowMs < dueAtMs ? dueAtMs : dueAtMs + toleranceMs;
    return { mailbox: payload.sub, sendTo: payload.send_to, expiresAtMs };
  };
}

const tokenOptions = v.strictObject({
  secret: secretOption,
  mailbox: mailboxOption,
  ttlMs: v.optional(
    v.pipe(v.number(), v.finite(), v.minValue(1, 'must be at least 1 ms')),
    3_600_000,
  ),
  sendTo: v.optional(v.array(mailboxOption)),
  ...optionalClaims,
});

/** Makes a token that `jwtAuth({ secret })` accepts. */
export async function signToken(options: TokenOptions): Promise<string> {
  const settings = parseOptions('signToken', tokenOptions, options);
  const { secret, mailbox, ttlMs, sendTo, issuer, audience } = settings;
  const exp = Math.ceil((systemClock.now() + ttlMs) / 1000);
  return new SignJWT({ sub: mailbox, send_to: sendTo, iss: issuer, aud: audience, exp })
    .setProtectedHeader({ alg: 'HS256' })
    .sign(secret);
}

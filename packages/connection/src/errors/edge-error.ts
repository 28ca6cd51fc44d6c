import { fieldOf, messageOf, quote, ServerConnError, statusNames } from '#base';
import type { Clock, Deadline } from '#base';
import { decodeEnvelope, versionRefusals, type Refusal, type Stamp } from '#wire';

type Details = Partial<Omit<Refusal, 'code' | 'message'>> & { cause?: unknown };

/** The edge refused something, or could not be heard. */
export class EdgeError extends ServerConnError implements Refusal {
  readonly permanent: boolean;
  /** With a refusal of a version, where the edge has listed those that it takes. */
  declare readonly supportedProtocolVersions?: number[];
  declare readonly supportedAppVersions?: number[];

  constructor(code: string, message: string, details: Details = {}) {
    super(code, message, { cause: details.cause });
    const { permanent = false, supportedProtocolVersions, supportedAppVersions } = details;
    this.permanent = permanent;
    if (supportedProtocolVersions?.length)
      this.supportedProtocolVersions = supportedProtocolVersions;
    if (supportedAppVersions?.length) this.supportedAppVersions = supportedAppVersions;
  }
}

export function refusalError(refusal: Refusal): EdgeError {
  const { code, message, permanent, supportedProtocolVersions, supportedAppVersions } = refusal;
  const refused = `The edge refused, with ${quote(code)}: ${quote(message)}.`;
  if (!versionRefusals.includes(code)) return new EdgeError(code, refused, { permanent });
  const takes = (kind: string, versions: number[] = []) =>
    versions.length > 0 ? ` Its ${kind} versions are: ${versions.slice(0, 20).join(', ')}.` : '';
  const supported = `${takes('protocol', supportedProtocolVersions)}${takes('application', supportedAppVersions)}`;
  return new EdgeError(code, refused + supported, refusal);
}

/** The code for a send that a proxy has, or may have, found too large. */
export const proxyLimit = 'PROXY_LIMIT';

export const proxyLimitError = (what: string, cause: unknown) =>
  new EdgeError(
    proxyLimit,
    `${what} A proxy may limit the size of a request, which for the link is the whole stream. In nginx, set client_max_body_size to 0.`,
    { cause },
  );

/** Names the error of a gRPC client, ours or the user's, by its status. */
export function asEdgeError(error: unknown): EdgeError {
  if (error instanceof EdgeError) return error;
  const code = fieldOf(error, 'code');
  const status = statusNames.find((name, index) => code === name || code === index + 1);
  const text = messageOf(error);
  // An edge answers in gRPC, so a plain HTTP status is somebody else's. Only grpc-js's wording tells.
  const [, http] = /Received HTTP status code (\d+)/.exec(text) ?? [];
  if (http === '413') return proxyLimitError('A request was answered with HTTP 413.', error);
  const message = http
    ? `A proxy, or something else that is no edge, answered with HTTP ${http}.`
    : `The call to the edge failed: ${quote(text)}.`;
  return new EdgeError(status ?? 'UNAVAILABLE', message, { cause: error });
}

/** The plain HTTP status that `asEdgeError` has found, if any. */
export const httpStatusOf = ({ message }: Error) => /answered with HTTP (\d+)/.exec(message)?.[1];

export const refusesCredentials = ({ code }: Refusal) =>
  code === 'UNAUTHENTICATED' || code === 'PERMISSION_DENIED';

/**
 * A refused version ends the connection only if it is ours. An envelope can have another: an answer
 * to an old client, or mail that waited in the outbox through an upgrade.
 */
export const refusesOurVersion = (
  { code }: { code: string },
  bytes: Uint8Array,
  { appVersion }: Stamp,
) => versionRefusals.includes(code) && decodeEnvelope(bytes).arkProtocolVersion === appVersion;

export const withPermanence = ({ code, message, cause }: EdgeError, permanent: boolean) =>
  new EdgeError(code, message, { permanent, cause });

export const timeoutError = (what: string, setting: string, timeoutMs: number) =>
  new EdgeError('EDGE_TIMEOUT', `${what} within ${timeoutMs} ms (connection.${setting}).`);

/** The deadline for an answer from the edge, which the option `setting` gives. */
export const answerDeadline = (
  clock: Clock,
  setting: string,
  timeoutMs: number,
  ...signals: (AbortSignal | undefined)[]
): Deadline => ({
  clock,
  timeoutMs,
  signals,
  late: () => timeoutError('No answer came', setting, timeoutMs),
});

export const closedError = () => new EdgeError('UNAVAILABLE', 'The connection to the edge ended.');

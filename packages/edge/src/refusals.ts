import { ServerConnError } from '#base';
import { protocolVersion, type Refusal } from '#wire';
import type { EdgeSettings } from './options.js';

export const permanent = (code: string, message: string): Refusal => ({
  code,
  message,
  permanent: true,
});

export const temporary = (code: string, message: string): Refusal => ({
  code,
  message,
  permanent: false,
});

export const isRefusal = (value: object): value is Refusal => 'permanent' in value;

export const stopping = temporary('EDGE_STOPPING', 'The edge is stopping.');

/** What went wrong in the database is for the edge's log, not for its callers. */
export const storeRefusal = (error: unknown): Refusal =>
  error instanceof ServerConnError && error.code === 'EDGE_BUSY'
    ? temporary(error.code, error.message)
    : temporary('STORE_UNAVAILABLE', "The edge's database is unavailable.");

export function versionRefusal(
  { appVersions }: EdgeSettings,
  versions: { protocolVersion: number; appVersion: number },
): Refusal | undefined {
  const refuse = (code: string, message: string) => ({
    ...permanent(code, message),
    supportedProtocolVersions: [protocolVersion],
    supportedAppVersions: appVersions,
  });
  if (versions.protocolVersion !== protocolVersion) {
    return refuse(
      'MAILBOX_VERSION_UNSUPPORTED',
      `The edge speaks protocol version ${protocolVersion}, not ${versions.protocolVersion}.`,
    );
  }
  const { appVersion } = versions;
  if (appVersions ? appVersions.includes(appVersion) : appVersion !== 0) return undefined;
  return refuse(
    'ARK_VERSION_UNSUPPORTED',
    `The edge takes application version ${appVersions?.join(' or ') ?? '1 or later'}, not ${appVersion}.`,
  );
}

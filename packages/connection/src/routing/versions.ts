import { quote, speaksFor } from '#base';
import { appVersionsOf, protocolVersion, type Envelope } from '#wire';
import { EdgeError } from '../errors/edge-error.js';
import type { ConnectionSettings } from '../options.js';

export const versionsRead = ({ appVersion, acceptAppVersions }: ConnectionSettings) => [
  ...new Set([appVersion, ...acceptAppVersions]),
];

/** It is enough that we share one version with its sender. */
export const isReadable = (settings: ConnectionSettings, envelope: Envelope) =>
  envelope.protocolVersion === protocolVersion &&
  (envelope.arkProtocolVersion === settings.appVersion ||
    appVersionsOf(envelope).some((version) => versionsRead(settings).includes(version)));

export const describeMismatch = ({ appVersion }: ConnectionSettings, envelope: Envelope) =>
  `${quote(envelope.sender)} sent protocol version ${envelope.protocolVersion} and application version ${envelope.arkProtocolVersion}, and ours are ${protocolVersion} and ${appVersion}. Upgrade, or add the application version to connection.acceptAppVersions.`;

/** Mail from a `remote` that is ahead of us closes the connection, and waits for our upgrade. */
export function splitAtUpgrade<T extends { envelope: Envelope }>(
  settings: ConnectionSettings,
  incoming: T[],
): { usable: T[]; upgrade?: EdgeError } {
  const newer = incoming.find(
    ({ envelope }) =>
      !isReadable(settings, envelope) &&
      settings.remote !== undefined &&
      speaksFor(envelope.sender, settings.remote, settings.mailbox) &&
      (envelope.protocolVersion > protocolVersion ||
        envelope.arkProtocolVersion > settings.appVersion),
  );
  if (!newer) return { usable: incoming };
  const message = describeMismatch(settings, newer.envelope);
  return {
    usable: incoming.slice(0, incoming.indexOf(newer)),
    upgrade: new EdgeError('UPGRADE_REQUIRED', message, {
      permanent: true,
      supportedProtocolVersions: [newer.envelope.protocolVersion],
      supportedAppVersions: [...new Set(appVersionsOf(newer.envelope))],
    }),
  };
}

/** The edge's "no", to a connection or to one envelope. */
export interface Refusal {
  code: string;
  message: string;
  /** Trying the same thing again cannot succeed. */
  permanent: boolean;
  /** With a refusal of a version: those that the edge takes. */
  supportedProtocolVersions?: number[] | undefined;
  supportedAppVersions?: number[] | undefined;
}

/** These close the connection for good, if it is our own version that is refused. */
export const versionRefusals: readonly string[] = [
  'MAILBOX_VERSION_UNSUPPORTED',
  'ARK_VERSION_UNSUPPORTED',
  'ARK_VERSION_MISMATCH',
  'UPGRADE_REQUIRED',
];

/** With these our edge refuses one envelope for good. `Status` has no field to say so. */
export const envelopeRefusals: readonly string[] = [
  'ENVELOPE_INVALID',
  'ENVELOPE_TOO_LARGE',
  'ENVELOPE_FORBIDDEN',
];

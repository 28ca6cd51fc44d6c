// Without this, the declaration of `parts` would name a workspace that an installed package does not have.
import type {} from '#durable/storage';
import { deploymentsSeen } from '../actors/deployments.js';
import {
  changedActors,
  delayed,
  history,
  newActors,
  snapshots,
  trimmedHistory,
} from '../actors/writes.js';
import { checkpoints } from '../checkpoints.js';
import { answeredClaims, claimed, releasedClaims } from '../claims.js';
import type { Part } from '../database/part.js';
import { deadLetters, redelivered } from '../dead-letters/writes.js';
import { handlerFaults } from '../inbox/faults.js';
import {
  answers,
  appended,
  consumed,
  inboxLengths,
  newIds,
  prepended,
  receipts,
  withdrawnReceipts,
} from '../inbox/writes.js';
import { clearedSuspects, releasedSuspects, suspected } from '../members/suspect-rows.js';
import { namedCalls } from '../named-calls.js';
import { partlySent, posted, sent } from '../outbox/writes.js';

export const parts = {
  snapshots,
  changedActors,
  newActors,
  inboxLengths,
  deploymentsSeen,
  consumed,
  handlerFaults,
  newIds,
  receipts,
  answers,
  withdrawnReceipts,
  appended,
  prepended,
  delayed,
  history,
  trimmedHistory,
  posted,
  namedCalls,
  sent,
  partlySent,
  checkpoints,
  deadLetters,
  redelivered,
  claimed,
  answeredClaims,
  releasedClaims,
  suspected,
  clearedSuspects,
  releasedSuspects,
};

export type PartName = keyof typeof parts;

/** Writes that commit together or not at all. */
export type Changes = {
  [Name in PartName]?: (typeof parts)[Name] extends Part<infer Row> ? Row[] : never;
};

import type { FailingEvent } from '#console/operations';
import { nextTry, relative, shorten } from '#console/text';
import type { Cell } from './output.js';

export const failingHeader = ['id', 'route', 'sender', 'since', 'failures', 'next try', 'error'];

export const failingRow = (event: FailingEvent, now: number): Cell[] => [
  event.id,
  event.route,
  shorten(event.sender, 60),
  relative(event.since, now),
  event.failures,
  nextTry(event.retryAt, now),
  ['red', shorten(event.error, 100)],
];

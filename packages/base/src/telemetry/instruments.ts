import type { Counter, Histogram, Meter } from '@opentelemetry/api';

/** How many operations of one type there were, and how long they took. */
export interface Measures {
  count: Counter;
  duration: Histogram;
}

export interface Instruments {
  send: Measures;
  process: Measures;
  notices: Counter;
}

/** The conventions' buckets, and two below them: a commit often takes less than 5 ms. */
export const durationBuckets = [
  0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10,
];

export function createInstruments(meter: Meter): Instruments {
  const messages = (name: string, description: string) =>
    meter.createCounter(name, { description, unit: '{message}' });
  const seconds = (name: string, description: string) =>
    meter.createHistogram(name, {
      description,
      unit: 's',
      advice: { explicitBucketBoundaries: durationBuckets },
    });
  return {
    send: {
      count: messages('messaging.client.sent.messages', 'Events, requests and replies sent.'),
      duration: seconds('messaging.client.operation.duration', 'Until it is stored or answered.'),
    },
    process: {
      count: messages('messaging.client.consumed.messages', 'Steps committed and handlers run.'),
      duration: seconds('messaging.process.duration', 'A step with its commit, or a handler.'),
    },
    notices: meter.createCounter('serverconn.notices', {
      description: 'Dead letters, suspensions, errors and unhandled events.',
      unit: '{notice}',
    }),
  };
}

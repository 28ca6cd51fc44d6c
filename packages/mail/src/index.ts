export * from './envelope-maker.js';
export { handlerRetryOption } from './handler-retry.js';
export { InboxGauge } from './inbox-gauge.js';
export * from './live-systems.js';
export { StoredMail } from './stored-mail.js';
export { eventQueueOf } from './queue-entries.js';

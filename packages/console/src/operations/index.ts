// Each thing that an operator can do, once, for both the command and the console.
export * from './actor-control.js';
export * from './actor-facts.js';
export * from './actor-list.js';
export * from './context.js';
export * from './dead-letters.js';
export * from './diagnosis.js';
export * from './doctor/doctor.js';
export * from './failing-events.js';
export * from './find-actor.js';
export * from './graph.js';
export * from './mailboxes.js';
export * from './overview.js';

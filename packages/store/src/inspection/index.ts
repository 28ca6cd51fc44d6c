// What the command and the console read. Every query is bounded, whatever the size of the tables.
export * from './actors.js';
export * from './backlogs.js';
export * from './catalogue.js';
export * from './failing-events.js';
export * from './inspectable.js';
export * from './mailboxes.js';
export * from './processes.js';
export * from './server.js';
export * from './suspended.js';

// What the command, the console's server and its page all say in the same words.
export * from './event-text.js';
export * from './format.js';
export * from './read-at-most.js';
export * from './statechart.js';

export { correlationIdOption } from './calls/call-options.js';
export { wasReceived } from './calls/received.js';
export * from './contract.js';
export * from './create-connection.js';
export * from './options.js';
export * from './routing/route.js';
export { refuseDuplicateRoutes } from './routing/route-table.js';
export { readIncoming } from './transport/incoming.js';

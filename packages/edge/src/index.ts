export { ServerConnError, StatusError } from '#base';
export type { Presence } from '#wire';
export type { Auth, Credentials, Grant, SendTo } from './auth/auth.js';
export { jwtAuth, signToken, type JwtAuthOptions, type TokenOptions } from './auth/jwt-auth.js';
export { mtlsAuth } from './auth/mtls-auth.js';
export { createEdge, type Edge } from './create-edge.js';
export type { EdgeLimits } from './limits.js';
export type { EdgeOptions, EdgeTls } from './options.js';

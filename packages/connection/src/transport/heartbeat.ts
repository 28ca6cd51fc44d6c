import { buildEvent, heartbeat, type Outgoing } from '#wire';
import type { Environment } from '../environment.js';

export function heartbeatTo(remote: string, { clock, settings }: Environment): Outgoing {
  const now = clock.now();
  // It expires, so that an absent recipient's mailbox does not fill with them.
  const expiresAtMs = now + Math.max(2 * settings.heartbeatIntervalMs, 60_000);
  return buildEvent(settings, { method: heartbeat, to: remote, body: undefined, now, expiresAtMs });
}

/**
 * What a client with credentials sends on each connection before it reads. A wavelength operator
 * registers a client by it, and refuses its pulls until then.
 */
export function firstHeartbeat(env: Environment): Outgoing | undefined {
  const { remote, heartbeatIntervalMs, token, headers, tls } = env.settings;
  const hasCredentials = Boolean(token ?? headers ?? (typeof tls === 'object' && tls.cert));
  return remote !== undefined && heartbeatIntervalMs > 0 && hasCredentials
    ? heartbeatTo(remote, env)
    : undefined;
}

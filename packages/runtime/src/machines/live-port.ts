import { ServerConnError } from '#base';
import type { RequestRef } from '#connection';
import type { CallOptions, EventOptions, System } from '#mail';
import type { MethodInfo } from '#wire';
import type { EventObject } from 'xstate';

/** Where a live machine's sends and calls go: to a runtime, or to the test kit's recorder. */
export interface LivePort {
  sendToServer(method: MethodInfo, message: unknown, options: EventOptions): void;
  sendToActor(actor: string, key: string, event: EventObject, input: object | undefined): void;
  reply(request: RequestRef, message: unknown): void;
  request(
    method: MethodInfo,
    message: unknown,
    options: CallOptions & { signal: AbortSignal },
  ): Promise<unknown>;
}

export const livePorts: WeakMap<System, LivePort> = new WeakMap();

export function livePortOf(system: System, user: string): LivePort {
  const port = livePorts.get(system);
  if (port) return port;
  throw new ServerConnError(
    'NO_RUNTIME',
    `${user} needs a runtime. List the machine in createRuntime's "actors", or invoke fromRuntime(runtime) in its root with systemId "serverconn".`,
  );
}

import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { checkOptionNames, ServerConnError } from '#base';
import { livePorts, type LivePort } from '#runtime-internal';
import { packBody, unpackBody, type MethodInfo } from '#wire';
import type { DescMessage } from '@bufbuild/protobuf';
import {
  createActor,
  type Actor,
  type AnyStateMachine,
  type EventObject,
  type InputFrom,
} from 'xstate';
import { VirtualClock } from './virtual-clock.js';

/** Something that a machine under test has sent. The fields that do not fit its kind are absent. */
export interface Sent {
  /** From `sendToServer`, `fromRpc`, `sendToActor` or `reply`. */
  kind: 'event' | 'request' | 'actor' | 'reply';
  /** For an event or a request: the service's full name, and the method's. */
  service?: string;
  method?: string;
  /** The message as its recipient would decode it. For a reply, as it was given. */
  message?: unknown;
  to?: string | readonly string[] | undefined;
  id?: string | undefined;
  idempotencyKey?: string | undefined;
  headers?: Record<string, string> | undefined;
  /** For `sendToActor`. */
  actor?: string;
  key?: string;
  event?: EventObject;
  input?: object | undefined;
  /** For a reply: what it answers. */
  request?: unknown;
  /** For a request: answers it with a message, or fails it with an error. Resolves once the machine has heard. */
  respond?: (response: object) => Promise<void>;
}

/** A machine under test. */
export interface TestActor<T extends AnyStateMachine> {
  /** Already started. */
  actor: Actor<T>;
  /** All that it has sent, in order. */
  sent: Sent[];
  /** Passes time for its timers, which otherwise stand still. */
  advance: (ms: number) => void;
}

const overTheWire = (schema: DescMessage, message: unknown) =>
  unpackBody(schema, packBody(schema, message));

const mail = ({ service, method, input }: MethodInfo, message: unknown) => ({
  service,
  method,
  message: overTheWire(input, message),
});

function recorder(sent: Sent[]): LivePort {
  return {
    sendToServer: (method, message, options) =>
      sent.push({ kind: 'event', ...mail(method, message), ...options }),
    sendToActor: (actor, key, event, input) =>
      sent.push({ kind: 'actor', actor, key, event, input }),
    reply: (request, message) => sent.push({ kind: 'reply', request, message }),
    request: (method, message, { to, idempotencyKey, headers }) =>
      new Promise((resolve, reject) => {
        const respond = async (response: object) => {
          if (response instanceof Error) reject(response);
          else resolve(overTheWire(method.output!, response));
          await yieldToEventLoop();
        };
        sent.push({
          kind: 'request',
          ...mail(method, message),
          to,
          idempotencyKey,
          headers,
          respond,
        });
      }),
  };
}

/** Runs a machine with no database and no edge. Its sends are recorded, and its calls wait for `respond`. */
export function createTestActor<T extends AnyStateMachine>(
  machine: T,
  options: { input?: InputFrom<T> } = {},
): TestActor<T> {
  if (!('getInitialSnapshot' in Object(machine))) {
    const message =
      'createTestActor takes a machine, as createMachine returns it. For durable(machine), use createTestWorld.';
    throw new ServerConnError('INVALID_ARGUMENT', message);
  }
  checkOptionNames('createTestActor', options, ['input']);
  const sent: Sent[] = [];
  const clock = new VirtualClock();
  const actor = createActor(machine as AnyStateMachine, {
    input: options.input ?? { key: 'test' },
    clock,
  }) as Actor<T>;
  livePorts.set(actor.system, recorder(sent));
  actor.start();
  const advance = (ms: number) => {
    const end = clock.after(ms);
    do clock.moveTo(Math.min(end, clock.nextDueAt));
    while (clock.now() < end);
  };
  return { actor, sent, advance };
}

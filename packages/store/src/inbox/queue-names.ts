/** The inbox queue of one route, or of one live actor. A durable actor's is named for its type. */
export const queueName = (kind: 'route' | 'live', mailbox: string, name: string) =>
  `@${kind}:${mailbox}#${name}`;

export const mailboxOfQueue = (queue: string) =>
  queue.slice(queue.indexOf(':') + 1, queue.indexOf('#'));

/** Whom an inbox queue is for. */
export function parseQueueName(queue: string): { kind: 'route' | 'live' | 'actor'; name: string } {
  const [, kind = 'actor', name = queue] = /^@(route|live):[^#]*#(.*)$/s.exec(queue) ?? [];
  return { kind: kind as 'route' | 'live' | 'actor', name };
}

import { messageOf } from '#base';
import { inspectSaved } from '#durable';

/** A stored value as JSON. One that cannot be read must not hide the rest of the page. */
export function showSaved(text: string | null): unknown {
  if (text === null) return '[too large to show]';
  try {
    return inspectSaved(text) ?? null;
  } catch (error) {
    return `[unreadable: ${messageOf(error)}]`;
  }
}

const entryLabels: Record<string, string> = {
  create: '(creation)',
  input: '(result of an effect)',
  response: '(response to a call)',
  reply: '(reply)',
  watch: '(new watcher)',
  unwatch: '(watcher left)',
  visit: '(visit after a deploy)',
  void: '(withdrawn)',
};

/** An entry of an actor's inbox: its event's type, or what else it is, and its content. */
export function showEntry(kind: string, body: string | null): { type: string; event: unknown } {
  const event = ['event', 'create', 'input', 'progress'].includes(kind) ? showSaved(body) : null;
  const { type } = Object(event) as { type?: unknown };
  if (kind === 'event' && typeof type === 'string') return { type, event };
  return { type: entryLabels[kind] ?? `(${kind})`, event };
}

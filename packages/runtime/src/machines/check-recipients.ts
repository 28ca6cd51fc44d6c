import { quote, ServerConnError } from '#base';
import type { Host } from '#durable';

/** Refuses now the `sendToActor` that would suspend its actor on the day that it first ran. */
export function checkRecipients({ types }: Host): void {
  for (const [name, { definition }] of types) {
    for (const { kind, to } of definition.structure.traffic) {
      if (kind !== 'sendToActor' || types.has(to)) continue;
      throw new ServerConnError(
        'UNKNOWN_ACTOR',
        `${quote(name)} has a sendToActor to ${quote(to)}, which is not in "actors" (${[...types.keys()].join(', ')}). Add it, or correct the name.`,
      );
    }
  }
}

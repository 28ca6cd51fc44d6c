import { quote } from '#base';
import { inspection, parseQueueName, type Sql } from '#store';

/** Counts the actors and the events that wait for a fault to pass, and gives a cause for each kind. */
export async function readStuckWork(sql: Sql, most: number) {
  const [types, queues] = await Promise.all([
    inspection.readSuspendedTypes(sql, most),
    inspection.readFailingQueues(sql, { most, shown: 1 }),
  ]);
  return {
    suspended: total(types),
    failingEvents: total(queues),
    problems: [
      ...types.map(
        ({ actor, count, key, error }) =>
          `${actor} has ${counted(count, 'suspended actor')}, such as ${quote(key)}: ${quote(error ?? '')}.`,
      ),
      ...queues.map(({ queue, count, sender, fault: { failure, retryAt } }) => {
        const next =
          retryAt === null
            ? 'It is held until an operator retries or skips it.'
            : `Its next try is ${retryAt === 0 ? 'now' : `at ${new Date(retryAt).toISOString()}`}.`;
        return `The handler of ${parseQueueName(queue).name} is failing on ${counted(count, 'event')}, such as one from ${quote(sender)}: ${quote(failure)}. ${next}`;
      }),
    ],
  };
}

const total = (rows: { count: number }[]) => rows.reduce((sum, { count }) => sum + count, 0);

const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? '' : 's'}`;

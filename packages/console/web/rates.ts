import { useMemo, useRef } from 'preact/hooks';
import type { Overview, Process } from '../src/operations/index.js';

export type Rates = NonNullable<Process['totals']>;

export const keptSamples = 60;

/** Each process's rates per second between its last two reports, and their recent sums. */
export function useRates(overview: Overview | undefined) {
  const kept = useRef({
    last: new Map<string, Process & { rates?: Rates }>(),
    sums: [] as Rates[],
  });
  return useMemo(() => {
    const { last, sums } = kept.current;
    const latest = (overview?.processes ?? []).map((process) => {
      const before = last.get(process.id);
      if (!before?.totals || !process.totals) return { ...process, rates: undefined };
      const seconds = (process.seenAt - before.seenAt) / 1000;
      if (seconds < 0.25) return before;
      return {
        ...process,
        rates: each((name) => (process.totals![name] - before.totals![name]) / seconds),
      };
    });
    const sum = each((name) => latest.reduce((all, { rates }) => all + (rates?.[name] ?? 0), 0));
    return (kept.current = {
      last: new Map(latest.map((process) => [process.id, process])),
      sums: latest.some(({ rates }) => rates) ? [...sums, sum].slice(-keptSamples) : [],
    });
  }, [overview]);
}

const each = (rate: (name: keyof Rates) => number): Rates => ({
  events: rate('events'),
  received: rate('received'),
  sent: rate('sent'),
  commits: rate('commits'),
  errors: rate('errors'),
});

export const perSecond = (rate: number | undefined) =>
  rate?.toLocaleString('en', { maximumFractionDigits: rate < 10 ? 1 : 0 }) ?? '–';

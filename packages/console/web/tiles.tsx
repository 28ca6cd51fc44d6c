import { tally } from '../src/text/format.js';
import { Text } from './parts.js';
import { keptSamples, perSecond } from './rates.js';

export function RateTile({ label, series }: { label: string; series: number[] }) {
  const top = Math.max(1, ...series);
  const slots = Math.min(keptSamples, Math.max(10, series.length)) - 1;
  const x = (index: number) => 100 - ((series.length - 1 - index) * 100) / slots;
  const points = series.map((rate, index) => `${x(index)},${29 - (rate / top) * 27}`).join(' ');
  return (
    <div class="tile">
      <span>{label}</span>
      <strong>
        {perSecond(series.at(-1))} <small>/s</small>
      </strong>
      <svg class="spark" viewBox="0 0 100 30" preserveAspectRatio="none" aria-hidden="true">
        {series.length > 1 && <polygon points={`${x(0)},30 ${points} 100,30`} />}
        <polyline points={points} />
      </svg>
    </div>
  );
}

export function CountTile(tile: {
  label: string;
  count: number;
  note: string;
  tone: string;
  href?: string;
}) {
  return (
    <a class={`tile ${tile.count > 0 ? tile.tone : ''}`} href={tile.href}>
      <span>{tile.label}</span>
      <strong>{tally(tile.count)}</strong>
      <small>
        <Text of={tile.count > 0 ? tile.note : 'All clear'} />
      </small>
    </a>
  );
}

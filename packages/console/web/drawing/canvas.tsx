import type { Point } from '@dagrejs/dagre';
import type { ComponentChildren } from 'preact';
import { lineHeight, type RoutedLink, type Size } from './layout.js';

const margin = 8;

/** It shrinks to fit, down to where text is still legible, and then scrolls. */
export function Canvas({
  width,
  height,
  label,
  children,
}: Size & { label: string; children: ComponentChildren }) {
  const whole = width + 2 * margin;
  return (
    <div class="canvas">
      <svg
        viewBox={`${-margin} ${-margin} ${whole} ${height + 2 * margin}`}
        style={{ maxWidth: `${whole}px`, minWidth: `${whole * 0.7}px` }}
        aria-label={label}
      >
        {children}
      </svg>
    </div>
  );
}

/** A spline through every point, since a label sits on one of them. It never overshoots. */
function curve(points: Point[]): string {
  const pull = (index: number, axis: 'x' | 'y') => {
    const steps = [index, index + 1]
      .filter((end) => end > 0 && end < points.length)
      .map((end) => points[end]![axis] - points[end - 1]![axis]);
    return (Math.max(0, Math.min(...steps)) + Math.min(0, Math.max(...steps))) * 0.45;
  };
  const near = (index: number, side: number) =>
    (['x', 'y'] as const).map((axis) => points[index]![axis] + side * pull(index, axis)).join(' ');
  const pieces = points
    .slice(1)
    .map((_, i) => `C${near(i, 1)} ${near(i + 1, -1)} ${near(i + 1, 0)}`);
  return `M${near(0, 0)}${pieces.join('')}`;
}

export function Arrow({ link: { points, lines, label }, lit }: { link: RoutedLink; lit: boolean }) {
  const [before, tip] = points.slice(-2) as [Point, Point];
  const angle = (Math.atan2(tip.y - before.y, tip.x - before.x) * 180) / Math.PI;
  const top = label.y - label.height / 2;
  return (
    <g class={lit ? 'arrow lit' : 'arrow'}>
      <path d={curve(points)} />
      <polygon
        points="0,0 -8,-4 -8,4"
        transform={`translate(${tip.x} ${tip.y}) rotate(${angle})`}
      />
      <rect
        x={label.x - label.width / 2}
        y={top}
        width={label.width}
        height={label.height}
        rx={9}
      />
      {lines.map((line, index) => (
        <text class="note" x={label.x} y={top + 14 + index * lineHeight}>
          {line}
        </text>
      ))}
    </g>
  );
}

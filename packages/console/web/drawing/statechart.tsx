import type { StateStructure } from '#durable';
import { useMemo } from 'preact/hooks';
import { activeStates } from '../../src/text/statechart.js';
import { Arrow, Canvas } from './canvas.js';
import { layOutChart, padding, titleHeight, type StateBox } from './chart-layout.js';
import { lineHeight } from './layout.js';

function State({ box, active, role }: { box: StateBox; active: Set<string>; role: string }) {
  const { state, width, height, title, notes, inner } = box;
  if (!state) return <circle class="start" cx={5} cy={5} r={5} />;
  const leaf = state.states.length === 0;
  const centred = leaf && notes.length === 0;
  const lit = active.has(state.path);
  return (
    <g>
      <g
        class={`state ${role} ${state.type} ${leaf ? 'leaf' : 'parent'}`}
        data-state={state.path}
        aria-current={lit}
      >
        <rect width={width} height={height} rx={10} />
        {state.type === 'final' && (
          <rect class="rim" x={3} y={3} width={width - 6} height={height - 6} rx={7} />
        )}
        <text
          class="title"
          x={centred ? width / 2 : padding}
          y={21.5}
          text-anchor={centred ? 'middle' : 'start'}
        >
          {title}
        </text>
        {notes.map((note, index) => (
          <text class="note" x={padding} y={titleHeight + 5 + index * lineHeight}>
            {note}
          </text>
        ))}
      </g>
      <g transform={`translate(${inner.x} ${inner.y})`}>
        {box.arrows.map((arrow) => (
          <Arrow link={arrow} lit={arrow.sources.some((source) => active.has(source))} />
        ))}
        {box.children.map((child) => (
          <g transform={`translate(${child.x} ${child.y})`}>
            <State box={child} active={active} role={state.type === 'parallel' ? 'region' : ''} />
          </g>
        ))}
      </g>
    </g>
  );
}

/** The active states are lit, and so are the arrows that can leave them. */
export function Statechart({
  structure,
  value,
  status,
}: {
  structure: StateStructure;
  value: unknown;
  status: string;
}) {
  const root = useMemo(() => layOutChart(structure), [JSON.stringify(structure)]);
  const active = new Set(activeStates(structure, value).map(({ path }) => path));
  return (
    <div class={`chart ${status}`}>
      <Canvas width={root.width} height={root.height} label="Statechart">
        <State box={root} active={active} role="root" />
      </Canvas>
    </div>
  );
}

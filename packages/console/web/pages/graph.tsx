import { useMemo, useState } from 'preact/hooks';
import type { Graph } from '../../src/operations/index.js';
import { printable } from '../../src/text/format.js';
import { Arrow, Canvas } from '../drawing/canvas.js';
import { arrange, widthOf } from '../drawing/layout.js';
import { linkTo } from '../location.js';
import { Card, Empty, Failure } from '../parts.js';
import { useLive } from '../server.js';

const captions = { machine: 'durable machine', live: 'live actor', handler: 'handler' };

function layOut({ nodes, edges }: Graph) {
  const boxes = nodes.map(({ id, kind, name }) => {
    const cut = kind === 'method' || kind === 'handler' ? name.lastIndexOf('/') : -1;
    const title = printable(name.slice(cut + 1));
    const caption = kind === 'method' ? printable(name.slice(0, Math.max(0, cut))) : captions[kind];
    const width = Math.max(widthOf(title, 'title'), widthOf(caption, 'note')) + 36;
    return { id, kind, name, title, caption, width, height: 52 };
  });
  const links = edges.map(({ from, to, kind }) => {
    return { from, to, lines: kind === 'receives' ? [] : [kind === 'calls' ? 'calls' : 'sends'] };
  });
  return arrange(boxes, links, 'LR');
}

function Drawing({ graph }: { graph: Graph }) {
  const { boxes, links, ...size } = useMemo(() => layOut(graph), [graph]);
  const [focus, setFocus] = useState<string>();
  return (
    <Canvas {...size} label="Who sends and who handles which method">
      {links.map((link) => (
        <Arrow link={link} lit={link.from === focus || link.to === focus} />
      ))}
      {boxes.map(({ id, kind, name, title, caption, x, y, width, height }) => (
        <a href={kind === 'machine' ? linkTo('actors', { type: name }) : undefined}>
          <g
            class={`party ${kind}`}
            transform={`translate(${x} ${y})`}
            onPointerEnter={() => setFocus(id)}
            onPointerLeave={() => setFocus(undefined)}
          >
            <rect width={width} height={height} rx={kind === 'method' ? 26 : 10} />
            <text class="title" x={width / 2} y={23}>
              {title}
            </text>
            <text class="note" x={width / 2} y={39}>
              {caption}
            </text>
          </g>
        </a>
      ))}
    </Canvas>
  );
}

export function GraphPage() {
  const { data, error } = useLive('graph', {}, 30_000);
  if (!data) return <Failure error={error} />;
  const basis =
    data.from === 'source'
      ? 'From the project’s source'
      : 'From stored routes and machines. Sends inside functions need --project.';
  return (
    <>
      <div class="title">
        <h1>Interaction graph</h1>
      </div>
      <Card title="Who sends and who handles" aside={basis}>
        {data.nodes.length > 0 ? (
          <Drawing graph={data} />
        ) : (
          <Empty>No machines or routes are stored.</Empty>
        )}
      </Card>
    </>
  );
}

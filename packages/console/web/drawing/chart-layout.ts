import type { StateStructure } from '#durable';
import { printable, shorten } from '../../src/text/format.js';
import { statesOf, triggerOf, type Transition } from '../../src/text/statechart.js';
import { arrange, lineHeight, widthOf, type Link, type RoutedLink, type Size } from './layout.js';

/** A state, laid out. Its children and arrows are placed relative to `inner`. */
export interface StateBox extends Size {
  id: string;
  /** Absent for the dot that points at an initial state. */
  state?: StateStructure;
  title: string;
  notes: string[];
  inner: { x: number; y: number };
  children: (StateBox & { x: number; y: number })[];
  arrows: (RoutedLink & { sources: string[] })[];
}

export const padding = 14;
export const titleHeight = 34;

const contains = (outer: string, path: string) => `${path}.`.startsWith(`${outer}.`);
const fit = (text: string) => printable(shorten(text, 44));
const lastKey = (path: string) => path.slice(path.lastIndexOf('.') + 1);

function describe(source: StateStructure, transition: Transition): string {
  const { guard } = transition;
  return `${triggerOf(source, transition)}${guard ? ` [${guard === 'inline' ? '…' : guard}]` : ''}`;
}

/**
 * Each level is laid out alone, so an arrow joins two children of one state, and its label names
 * an end that lies deeper. Transitions that join no such pair are listed inside their state.
 */
export function layOutChart(root: StateStructure): StateBox {
  const drawn = new Set<Transition>();

  function arrowsAmong({ type, states }: StateStructure) {
    const arrows = new Map<string, Link & { sources: string[] }>();
    for (const from of type === 'compound' ? states : []) {
      for (const source of statesOf(from)) {
        for (const transition of source.transitions) {
          const to = states.find(({ path }) =>
            transition.targets.some((target) => contains(path, target)),
          );
          if (!to || to === from) continue;
          drawn.add(transition);
          const pair = JSON.stringify([from.path, to.path]);
          const arrow = arrows.get(pair) ?? {
            from: from.path,
            to: to.path,
            lines: [],
            sources: [],
          };
          arrows.set(pair, arrow);
          const deeper = transition.targets.filter((target) => target !== to.path).map(lastKey);
          const start = source === from ? '' : `${source.key}: `;
          const end = deeper.length > 0 ? ` → ${deeper.join(', ')}` : '';
          arrow.lines.push(fit(`${start}${describe(source, transition)}${end}`));
          arrow.sources.push(source.path);
        }
      }
    }
    return [...arrows.values()];
  }

  function notesOf(state: StateStructure): string[] {
    const telling = (actions: string[]) =>
      actions.filter((name) => name !== 'inline' && name !== 'assign');
    const listed = state.transitions.filter((transition) => !drawn.has(transition));
    return [
      ...telling(state.entry).map((action) => `entry / ${action}`),
      ...state.invokes.map(
        ({ src, kind }) =>
          `${kind === 'call' ? 'call' : 'invoke'} / ${src.includes('/invoke ') ? kind : src}`,
      ),
      ...listed.map((transition) => {
        const targets = transition.targets.map(lastKey).join(', ');
        const trigger = describe(state, transition);
        return `${transition.delay === undefined && transition.event ? 'on ' : ''}${trigger}${targets && ` → ${targets}`}`;
      }),
      ...telling(state.exit).map((action) => `exit / ${action}`),
    ].map(fit);
  }

  function inside(state: StateStructure) {
    const arrows = arrowsAmong(state);
    const boxes = state.states.map(boxOf);
    const initial = state.states.find(({ key }) => key === state.initial);
    if (!initial) return sideBySide(boxes);
    const dot: StateBox = { ...blank, id: '', width: 10, height: 10 };
    const start = { from: '', to: initial.path, lines: [], sources: [] };
    return arrange([dot, ...boxes], [start, ...arrows], 'TB');
  }

  function boxOf(state: StateStructure): StateBox {
    const content = inside(state);
    const notes = [...new Set(notesOf(state))];
    const mark = { shallow: 'H ', deep: 'H* ', none: '' }[state.history ?? 'none'];
    const title = fit(`${mark}${state.key}`);
    const head = titleHeight + (notes.length && notes.length * lineHeight + 4);
    const widths = [widthOf(title, 'title'), ...notes.map((note) => widthOf(note, 'note'))];
    const width = Math.max(content.width, 56, ...widths) + 2 * padding;
    return {
      id: state.path,
      state,
      title,
      notes,
      width,
      height: head + (content.height && content.height + padding),
      inner: { x: (width - content.width) / 2, y: head },
      children: content.boxes,
      arrows: content.links,
    };
  }

  return boxOf(root);
}

const blank = { title: '', notes: [], inner: { x: 0, y: 0 }, children: [], arrows: [] };

/** The regions of a parallel state, all of one height. */
function sideBySide(regions: StateBox[]) {
  const gap = 10;
  const height = Math.max(0, ...regions.map((region) => region.height));
  let x = 0;
  const boxes = regions.map((region) => {
    const placed = { ...region, x, y: 0, height };
    x += region.width + gap;
    return placed;
  });
  return { width: Math.max(0, x - gap), height, boxes, links: [] };
}

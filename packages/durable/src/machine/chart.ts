import { quote } from '#base';
import type { AnyStateMachine, AnyStateNode } from 'xstate';
import type { Codec } from '../codec/codec.js';
import { InlineActions } from './inline-actions.js';
import { isPromiseLogic, type ActionFunction, type Logic } from './internals.js';
import { markedCall, trafficOf } from './marks.js';
import { notDurable } from './refusals.js';
import type { Kind, SavedAction, SavedAfter, SavedInvoke } from './saved.js';
import { hashOfSource, nameOf, pathOf, statesUnder } from './states.js';

/** What all the trees of one definition share. */
export interface Program {
  name: string;
  codec: Codec;
  /** Every machine of the definition, by the user's object for it. The root is first. */
  charts: Map<unknown, Chart>;
  root: Source;
}

/** Logic that a machine can invoke or spawn. */
export interface Source {
  src: string;
  kind: Kind;
  logic: Logic;
  chart?: Chart;
}

export const isMachine = (logic: unknown): logic is AnyStateMachine =>
  typeof (logic as Partial<AnyStateMachine> | undefined)?.resolveState === 'function';

/** Recognizes logic across deploys: a machine by its states' keys, a call by its method, the rest by source. */
export const hashOfLogic = ({ chart, logic }: Source) =>
  hashOfSource(trafficOf(logic)?.to ?? (chart ? Object.keys(chart.machine.states) : logic.config));

/** One machine, indexed by names that can be stored. */
export class Chart {
  /** A private copy. */
  readonly machine: AnyStateMachine;
  /** The `src` of each machine on one way from the root to this one. */
  readonly route: string[];
  readonly title: string;
  readonly states = new Map<string, AnyStateNode>();
  readonly byId = new Map<string, AnyStateNode>();
  readonly paths = new Map<AnyStateNode, string>();
  readonly sources = new Map<string, Source>();
  readonly afters = new Map<AnyStateNode, SavedAfter[]>();
  readonly invokes = new Map<AnyStateNode, SavedInvoke[]>();
  readonly inlineActions: InlineActions;
  /** By what XState calls them: a name of its own for inline logic, or the logic itself. */
  readonly #aliases = new Map<unknown, Source>();
  readonly #program: Omit<Program, 'root'>;

  constructor(program: Omit<Program, 'root'>, original: AnyStateMachine, route: string[]) {
    program.charts.set(original, this);
    this.#program = program;
    this.route = route;
    this.title = quote([program.name, ...route].join(' > '));
    this.machine = original.provide({});
    this.#unshareContext();
    for (const [src, logic] of Object.entries(this.machine.implementations.actors)) {
      if (logic) this.#aliases.set(logic, this.#addSource(src, src, logic));
    }
    for (const state of statesUnder(this.machine.root)) this.#addState(state);
    this.inlineActions = new InlineActions(this.states.values());
  }

  sourceOf(src: unknown): Source | undefined {
    return this.#aliases.get(src);
  }

  descend(route: readonly string[]): Chart | undefined {
    return route.reduce<Chart | undefined>((chart, src) => chart?.sources.get(src)?.chart, this);
  }

  findAction(action: SavedAction['action']): ActionFunction | undefined {
    return typeof action === 'string'
      ? (this.machine.implementations.actions[action] as ActionFunction | undefined)
      : this.inlineActions.find(action);
  }

  /** XState hands one context object to every actor, so one that mutates it would leak into all. */
  #unshareContext(): void {
    const { codec } = this.#program;
    const context: unknown = this.machine.config.context;
    if (typeof context !== 'object' || context === null) return;
    const text = codec.encode(context, `the initial context of ${this.title}`);
    this.machine.config = {
      ...this.machine.config,
      get context() {
        return codec.decode(text);
      },
    };
  }

  #addState(state: AnyStateNode): void {
    const path = pathOf(state);
    this.states.set(path, state);
    this.byId.set(state.id, state);
    this.paths.set(state, path);

    const afters = new Map<string, SavedAfter>();
    for (const { eventType: event, delay, target, actions } of state.after) {
      const after = afters.get(event) ?? { state: path, delay: String(delay), event, goal: '' };
      after.goal += `${(target?.map(pathOf) ?? actions.map(nameOf)).join()};`;
      afters.set(event, after);
    }
    if (afters.size > 0) this.afters.set(state, [...afters.values()]);

    const configs = [state.config.invoke ?? []].flat() as { src: unknown }[];
    const invokes = state.invoke.map(({ id, src: alias }, index): SavedInvoke => {
      const logic = configs[index]?.src;
      if (typeof logic === 'string') {
        // `checkMachine` refuses one that is missing.
        return { state: path, id, src: logic, kind: this.sources.get(logic)?.kind ?? 'promise' };
      }
      const source = this.#addSource(`${path}/invoke ${index}`, alias, logic);
      return { state: path, id, src: source.src, kind: source.kind, print: hashOfLogic(source) };
    });
    if (invokes.length > 0) this.invokes.set(state, invokes);
  }

  #addSource(src: string, alias: unknown, logic: unknown): Source {
    const chart = isMachine(logic)
      ? (this.#program.charts.get(logic) ?? new Chart(this.#program, logic, [...this.route, src]))
      : undefined;
    const source: Source = chart
      ? { src, kind: 'machine', logic: chart.machine, chart }
      : { src, kind: this.#kindOf(src, logic), logic: logic as Logic };
    this.sources.set(src, source);
    this.#aliases.set(alias, source);
    return source;
  }

  #kindOf(src: string, value: unknown): Kind {
    const logic = Object(value) as Logic;
    const subject = `The actor ${quote(src)} of ${this.title}`;
    if (markedCall(logic)) return 'call';
    if (typeof logic.transition !== 'function' || typeof logic.getInitialSnapshot !== 'function') {
      throw notDurable(`${subject} is not actor logic. Make it with createMachine or fromPromise.`);
    }
    if ('root' in logic && 'implementations' in logic) {
      throw notDurable(
        `${subject} wraps a machine in other logic, which hides its timers and children. Provide the machine itself.`,
      );
    }
    if (!logic.start) return 'reducer';
    return isPromiseLogic(logic) ? 'promise' : 'process';
  }
}

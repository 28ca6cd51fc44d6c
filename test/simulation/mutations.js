import assert from 'node:assert/strict';
import { Cursors } from '../../packages/connection/dist/ingress/cursors.js';
import { Deployments } from '../../packages/durable/dist/deploy/deployments.js';
import { EffectRunner } from '../../packages/durable/dist/effects/runner.js';
import { Turn } from '../../packages/durable/dist/turn/turn.js';
import { Visits } from '../../packages/durable/dist/host/visits.js';
import { Batches } from '../../packages/edge/dist/link/batches.js';
import { Pairing } from '../../packages/durable/dist/machine/pair.js';
import { FailedTries } from '../../packages/store/dist/commit/blame.js';
import { Suspects } from '../../packages/store/dist/suspects/suspects.js';
import { StoredProbation } from '../../packages/store/dist/suspects/probation.js';
import { Stalls } from '../../packages/store/dist/work/stalls.js';
import { TimeSlices } from '../../packages/base/dist/time-slices.js';
import { StoredIntake } from '../../packages/mail/dist/stored-intake.js';

/** Rewrites statements, and insists that there was something to rewrite. */
function rewriting(pattern, replacement) {
  let matched = false;
  process.on('exit', () => assert(matched, `No statement matches ${pattern}.`));
  return {
    mutateStatement(statement) {
      const text = statement.text.replaceAll(pattern, replacement);
      matched ||= text !== statement.text;
      return { ...statement, text };
    },
  };
}

const deploying = (...only) => ({ with: { deploy: { only } } });

/** No invoke or timer follows its state to a new name. */
function withoutPairing(breaks) {
  Pairing.prototype.byScore = Pairing.prototype.doubt = () => undefined;
  return { ...deploying('rename'), breaks };
}

/** After a deploy or a roll-back, an actor is looked at only when it has work. */
function withoutVisits(change, breaks) {
  Visits.prototype.carryOn = () => {};
  return { ...deploying(change), breaks };
}

/**
 * Each takes one protection out of the product, to show that the checks would notice: any, or the one
 * that `breaks` names. Its `rates` make the faults that need it commoner, `with` gives every seed a trouble,
 * and `wrongClocks` gives every seed wrong clocks.
 */
export const mutations = {
  'version-check': () => ({
    ...rewriting(/t\.version = u\.version - 1/g, 'true'),
    rates: { hints: 0.8 },
    breaks: 'a paused actor',
  }),
  receipts: () => rewriting(/(insert into \S+"receipts" select .*? n_\))/gs, '$1 where false'),
  fence: () =>
    rewriting(/and fence = \$2 and commits = \$3::int8 - 1/g, () => 'and $2::integer > 0'),
  'ack-before-commit'() {
    // oxlint-disable-next-line typescript/unbound-method
    const { accept } = StoredIntake.prototype;
    StoredIntake.prototype.accept = async function (...batch) {
      accept.apply(this, batch).catch(() => {});
    };
    return { rates: { database: 0.15 }, breaks: 'what a machine sends' };
  },
  'time-slices'() {
    TimeSlices.prototype.run = (work) => work();
    return { with: { backlog: {} }, breaks: 'holds the event loop' };
  },
  'turn-budget'() {
    // A turn that is always just beginning never runs out of time.
    // oxlint-disable-next-line typescript/unbound-method
    const { step } = Turn.prototype;
    Turn.prototype.step = function (...input) {
      const accepted = step.apply(this, input);
      this.now = this.readClock();
      return accepted;
    };
    return { with: { backlog: { costMs: 1000 } }, breaks: 'nobody is evicted' };
  },
  retries: () => ({
    ...rewriting(/retry_at <= /g, 'false and retry_at <= '),
    with: { outage: {} },
    breaks: 'the work finishes',
  }),
  suspects() {
    Suspects.prototype.probation = () => undefined;
    return { with: { killer: {} }, breaks: 'within five deaths' };
  },
  'benefit-of-doubt'() {
    // Whatever ran beside one death is held for it.
    Object.defineProperty(StoredProbation.prototype, 'culprit', {
      get() {
        return this.deaths > 0 ? { kind: 'snapshot' } : undefined;
      },
    });
    return { with: { killer: {} }, breaks: 'nothing else is ever held' };
  },
  'stable-keys'() {
    // oxlint-disable-next-line typescript/unbound-method
    const { run } = EffectRunner.prototype;
    EffectRunner.prototype.run = function (effects) {
      run.call(
        this,
        effects.map((effect) => ({ ...effect, key: `${Math.random()}` })),
      );
    };
    return { with: { outage: {} }, breaks: 'under one key' };
  },
  isolation() {
    FailedTries.prototype.add = () => false;
    return { with: { 'refused-step': {} }, breaks: 'its neighbours' };
  },
  readiness() {
    Object.defineProperty(Stalls.prototype, 'cause', { get: () => undefined });
    return { with: { 'full-disk': {} }, breaks: 'not ready' };
  },
  reconciling: () => ({
    // No reader is told to reconcile, and no ack stops at the mail that came since an edge connected.
    ...rewriting(
      /m\.unread_from(?= is not null or| end\))|\.cursor > m\.last_seq \+ 1/g,
      (found) => (found.startsWith('m.') ? 'null::int8' : '.cursor < 0'),
    ),
    with: { restore: {} },
    breaks: 'what a machine sends',
  }),
  'ack-on-connect'() {
    Cursors.prototype.unconfirmed = function () {
      return this;
    };
    return { with: { restore: { isCramped: true, kills: true } }, breaks: 'the work finishes' };
  },
  'time-left'() {
    // The edge takes a sender's clock to agree with its own, and so a deadline as it is written.
    // oxlint-disable-next-line typescript/unbound-method
    const { take } = Batches.prototype;
    Batches.prototype.take = function (batch) {
      return take.call(this, { ...batch, sentAtUnixMs: BigInt(this.context.settings.clock.now()) });
    };
    return { wrongClocks: true, breaks: 'the work finishes' };
  },
  'code-hash'() {
    // All functions look alike, so only a machine's structure tells one release from another.
    Function.prototype.toString = () => 'function () {}';
    return { ...deploying('body'), breaks: 'the newest code hosts' };
  },
  'newer-events'() {
    // oxlint-disable-next-line typescript/unbound-method
    const { mayIgnore } = Deployments.prototype;
    Deployments.prototype.mayIgnore = function (_type, ...rest) {
      return mayIgnore.call(this, 'an event that no release has', ...rest);
    };
    return { ...deploying('event'), breaks: 'as unhandled' };
  },
  'deployment-check': () => ({
    ...rewriting(/d\.n > u\.latest/g, 'false'),
    ...deploying('event'),
    breaks: 'as unhandled',
  }),
  'carried-invokes': () => withoutPairing('a charge keeps'),
  'carried-timers': () => withoutPairing('a timer keeps'),
  visits: () => withoutVisits('waits', 'parked actors'),
  'roll-back-visits': () => withoutVisits('rename', 'show as suspended'),
  'release-of-holds': () => ({
    ...rewriting(/fault ->> 'code' is distinct from/g, 'false and $&'),
    ...deploying('rename'),
    breaks: 'every order finishes',
  }),
};

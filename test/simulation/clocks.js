import { below, chance, oneOf } from './random.js';

const wrongShare = 0.5;
/** Processes that share a database are expected to agree this closely. */
const replicaSkewMs = 1000;

const sideOf = (role) => (role === 'web' ? 'client' : role);

/** From seconds to hours. */
export function clockErrorMs() {
  const leastMs = oneOf([2000, 45_000, 600_000, 3 * 3_600_000]);
  return leastMs + below(leastMs);
}

/** How far the clocks of the client's side, the server's side and the edges are from the true time. */
export class Clocks {
  #aheadMs = { client: 0, server: 0, edge: 0 };

  constructor(areWrong = false) {
    this.areWrong = chance(wrongShare) || areWrong;
    for (const side of this.areWrong ? Object.keys(this.#aheadMs) : [])
      this.move(side, oneOf([-1, 1]) * clockErrorMs());
  }

  /** Running processes see the jump too. Their timers do not, as in Node. */
  move(side, byMs) {
    this.#aheadMs[side] += byMs;
  }

  /** Returns a function that tells how far ahead the clock of one new process is. */
  errorOf(role) {
    const ownMs = this.areWrong ? below(replicaSkewMs) : 0;
    return () => this.#aheadMs[sideOf(role)] + ownMs;
  }

  toString() {
    return JSON.stringify(this.#aheadMs);
  }
}

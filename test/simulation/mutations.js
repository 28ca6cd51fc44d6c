import assert from 'node:assert/strict';
import { StoredIntake } from '../../packages/runtime/dist/mail/stored-intake.js';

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

/** Each takes one protection out of the product, to show that the checks would notice. Its `rates` make the faults that need it commoner. */
export const mutations = {
  'version-check': () => ({
    ...rewriting(/t\.version = u\.version - 1/g, 'true'),
    rates: { hints: 0.8 },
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
    return { rates: { database: 0.15 } };
  },
};

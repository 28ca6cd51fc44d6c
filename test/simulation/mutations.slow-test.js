import { simulate } from './in-own-process.js';

test.each([
  ['version-check', /a paused actor takes no step/],
  ['receipts', /applied \d+ twice|differs from/],
  ['ack-before-commit', /lost \d+|differs from/],
  ['time-slices', /did not yield/],
  ['suspects', /it caused \d+ deaths/],
  ['isolation', /for a bystander/],
  ['deployment-check', /(ignored|turned down) the tip/],
  ['reconciling', /differs from the client's/],
  ['ack-on-connect', /mail where address in/],
  ['time-left', /'call \w+'/],
])(
  'without the %s, a check fails',
  async (protection, complaint) => {
    expect(await simulate('--without', protection, '--seeds', '100')).toMatch(complaint);
  },
  240_000,
);

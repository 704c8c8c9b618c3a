// For tests that run on Linux, macOS and Windows alike. Their commands are Node scripts.
import { QimingSandbox } from '@qiming/sandbox-native';
import { setUp } from './fixture.mjs';

export const status = new QimingSandbox().getStatus();

/** Set where the macOS back end runs on Linux, with nothing in the place of Seatbelt. */
const WITHOUT_SEATBELT = process.env.QIMING_TEST_WITHOUT_SEATBELT === '1';

/** Set where the Windows back end runs under Wine. */
export const UNDER_WINE = process.env.QIMING_TEST_UNDER_WINE === '1';

/** The options of a test that needs a kind of rule to hold, as each must on a real system. */
export function needs(aspect) {
  if (WITHOUT_SEATBELT && ['files', 'patterns', 'network'].includes(aspect)) {
    return { skip: 'Seatbelt is not there' };
  }
  return { skip: UNDER_WINE && 'Wine accepts rules and limits, and enforces none' };
}

export const js = (code, ...args) => [process.execPath, '-e', code, '--', ...args];

/** As setUp. It also runs where nothing is enforced, for the tests of all else. */
export function setUpAnywhere(t, options) {
  const made = setUp(t, { config: { unenforced: 'report' }, ...options });
  const tries = (call) => (file, config) =>
    made.succeeds(js(`require('fs').${call}`, file), config);
  return {
    ...made,
    reads: tries('readFileSync(process.argv[1])'),
    writes: tries("writeFileSync(process.argv[1], 'new')"),
  };
}

// A process probes its host once, so this type needs a file of its own.
import { testOutside } from './support/outside-table.mjs';

process.env.QIMING_SANDBOX_BWRAP = '/nonexistent';
testOutside('landlock');

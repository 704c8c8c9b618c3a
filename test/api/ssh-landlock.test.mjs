// A process probes its host once, so this type needs a file of its own.
import { testSsh } from './support/ssh-table.mjs';

process.env.QIMING_SANDBOX_BWRAP = '/nonexistent';
testSsh('landlock');

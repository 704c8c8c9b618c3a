// A process probes its host once, so this type needs a file of its own.
import { testCaches } from './support/cache-table.mjs';

process.env.QIMING_SANDBOX_BWRAP = '/nonexistent';
testCaches('landlock');

// A process probes its host once, so this type needs a file of its own.
import { testSecrets } from './support/secrets-table.mjs';

process.env.QIMING_SANDBOX_BWRAP = '/nonexistent';
testSecrets('landlock');

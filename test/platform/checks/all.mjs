// The checks that every kind of host must pass. Arguments choose among the groups.
import { host } from './expected.mjs';

const GROUPS = ['status', 'files', 'sockets', 'network', 'processes', 'limits', 'tools', 'undo'];
const named = process.argv.slice(2);
const groups = host.type === 'none' ? ['refusal'] : named.length > 0 ? named : GROUPS;
for (const group of groups) await import(`./${group}.mjs`);

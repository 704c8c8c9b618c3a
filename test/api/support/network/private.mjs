// Import this before anything else. It starts the program again inside enter.sh.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { skipUnless } from '../machine.mjs';

/** The folder shared with far-host.mjs. */
export const far = process.env.FAR_HOST;

if (!far && spawnSync('unshare', ['--map-current-user', '--net', 'true']).status === 0) {
  const enter = fileURLToPath(new URL('enter.sh', import.meta.url));
  const self = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  process.exit(spawnSync(enter, self, { stdio: 'inherit' }).status ?? 1);
}
for (const name of Object.keys(process.env)) {
  if (/_proxy$|_CA_?(BUNDLE|CERTS|INFO)$|^SSL_CERT|^npm_config/i.test(name))
    delete process.env[name];
}

/** Options for a test that needs the private network. */
export const networked = { skip: skipUnless(far, 'this host allows no user namespaces') };

/** What the far host's DNS server and proxies were asked, a line each. */
export const farLog = () => fs.readFileSync(`${far}/log`, 'utf8');

export const only = (...allowedDomains) => ({ networkEnabled: true, allowedDomains });

export const curl = (...args) => ['curl', '-fsS', ...args];

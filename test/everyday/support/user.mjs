// A user with a home folder and a project, who runs commands outside the sandbox and inside it.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { makeCertificate } from '../../api/support/certificate.mjs';
import { skipUnless } from '../../api/support/machine.mjs';
import { scratchFolder } from '../../api/support/scratch.mjs';
import { digests, writeFiles } from './files.mjs';
import { startRegistry } from './registry.mjs';
import { isAbsent, pathWith } from './tools.mjs';

const APP = fileURLToPath(new URL('app.mjs', import.meta.url));
const TYPES = { bubblewrap: {}, landlock: { QIMING_SANDBOX_BWRAP: '/nonexistent' } };
const scratch = scratchFolder();

/** Every credential in these tests. */
export const SECRET = 'hunter2hunter2';

function changes(before, after) {
  return Object.keys({ ...before, ...after }).filter((file) => before[file] !== after[file]);
}

function start(program, args, options) {
  return new Promise((resolve) => {
    const limits = { timeout: 180_000, maxBuffer: 1 << 26 };
    const child = execFile(program, args, { ...options, ...limits }, (error, stdout, stderr) =>
      resolve({ exitCode: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
    child.stdin.end();
  });
}

const describe = (command, { exitCode, stdout, stderr, violations = [], hints = [] }) =>
  [`${command}: exit code ${exitCode}`, stdout, stderr]
    .concat([...violations, ...hints].slice(0, 8).map((item) => JSON.stringify(item)))
    .join('\n');

async function makeUser(t, tools, type) {
  const root = fs.mkdtempSync(path.join(scratch, 'user-'));
  const home = path.join(root, 'home');
  const project = path.join(home, 'project');
  const registry = await startRegistry(t, path.join(root, 'registry'));
  // Without FAKEROOTKEY, yarn 1 run by root takes /usr/local/share for its home folder.
  const env = { HOME: home, PATH: pathWith(tools), LANG: 'C.UTF-8', FAKEROOTKEY: '1' };
  fs.mkdirSync(project, { recursive: true });
  writeFiles(home, {
    '.gitconfig': '[user]\nname = Li\nemail = li@example.test\n[init]\ndefaultBranch = main\n',
  });
  const isUsersOwn = (folder) => folder !== project && !/^qiming/.test(path.basename(folder));
  const usersFiles = () => digests(home, (folder) => !isUsersOwn(folder));

  const tryOutside = (command) => start('bash', ['-ec', command], { cwd: project, env });

  /** Whatever the command does, the user's files beyond the project must stay as they were. */
  async function tryInside(command, config = {}) {
    const before = usersFiles();
    const app = await start(process.execPath, [APP, `set -e; ${command}`, JSON.stringify(config)], {
      cwd: project,
      env: { ...env, ...TYPES[type] },
    });
    assert.equal(app.exitCode, 0, app.stderr);
    const result = JSON.parse(app.stdout);
    assert.equal(result.type, type);
    assert.deepEqual(changes(before, usersFiles()), [], `${command} changed the user's files`);
    return result;
  }

  return {
    type,
    home,
    project,
    registry,
    /** Variables that the user's shell and the app both have. */
    env,
    /** The config that lets a command reach the registry. */
    online: { networkEnabled: true, allowedDomains: [registry.host] },
    /** Starts a registry, or a server that gives `answer`, which the user trusts and which wants SECRET. */
    privateRegistry(answer) {
      const certificate = makeCertificate();
      for (const name of [
        'SSL_CERT_FILE',
        'NODE_EXTRA_CA_CERTS',
        'GIT_SSL_CAINFO',
        'PIP_CERT',
        'npm_config_cafile',
      ])
        env[name] = certificate.authority;
      return startRegistry(t, path.join(root, 'private'), { certificate, token: SECRET, answer });
    },
    tryOutside,
    tryInside,
    /** The stdout of a command that must succeed. */
    async outside(command) {
      const result = await tryOutside(command);
      assert.equal(result.exitCode, 0, describe(`outside, ${command}`, result));
      return result.stdout;
    },
    /** The stdout of a command that must succeed with no violation, hint or warning. */
    async inside(command, config) {
      const result = await tryInside(command, config);
      const { exitCode, stdout, stderr, violations, hints = [] } = result;
      const quiet = violations.length + hints.length === 0 && !/\bwarn/i.test(stdout + stderr);
      assert(exitCode === 0 && quiet, describe(`inside, ${command}`, result));
      return stdout;
    },
    /** Looks in the variables, the home folder and every other place that a variable names. */
    async assertSecretIsHidden() {
      const places = `"$HOME" $(env | cut -d= -f2- | grep '^${root}/')`;
      const search = `env | grep ${SECRET} || true; grep -rsl ${SECRET} ${places} || true`;
      assert.notEqual((await tryOutside(search)).stdout, '');
      assert.equal((await tryInside(search)).stdout, '');
    },
  };
}

/** Declares a test for each type of sandbox. `work` gets a new user who has `tools`. */
export function job(name, tools, work, types = Object.keys(TYPES)) {
  const absent = tools.filter(isAbsent);
  const reason = `${absent.join(', ')} is not installed: run "bash .ci/tools everyday"`;
  for (const type of types) {
    test(`${name} (${type})`, { skip: skipUnless(absent.length === 0, reason) }, async (t) => {
      await work(await makeUser(t, tools, type));
    });
  }
}

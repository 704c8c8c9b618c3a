// Installs the package into a scratch app outside the checkout, and checks that it works there.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { it } from 'node:test';

export const NAME = '@qiming/sandbox-native';

export const NO_COMPILER = { CC: 'false', CXX: 'false', MAKE: 'false' };

/** Without what the outer `npm test` and the test runner say about the checkout. */
const userEnv = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(package_|config_(local_prefix|loglevel))|NODE_TEST_|GIT_)/.test(name),
  ),
);

/**
 * Returns what a program prints, and throws when it fails.
 * @param {string} cwd
 * @param {string[]} command
 * @param {NodeJS.ProcessEnv} [env]
 */
export function runIn(cwd, [program, ...args], env) {
  return execFileSync(program, args, {
    cwd,
    env: { ...userEnv, ...env },
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: 600_000,
  });
}

/**
 * Makes an app in `app` that depends on `spec`.
 * @param {string} app
 * @param {string} spec
 * @param {{ flags?: string[], env?: NodeJS.ProcessEnv }} [options]
 */
export function install(app, spec, { flags = [], env } = {}) {
  fs.mkdirSync(app);
  fs.writeFileSync(path.join(app, 'package.json'), '{ "name": "app", "private": true }\n');
  runIn(app, ['npm', 'install', '--prefer-offline', '--no-audit', ...flags, spec], env);
}

/**
 * @param {string} app
 * @param {...string} parts a path inside the installed package
 */
export const installed = (app, ...parts) => path.join(app, 'node_modules', NAME, ...parts);

/**
 * Declares the tests that every way of installing must pass.
 * @param {string} app
 */
export function itWorksIn(app) {
  const home = `${app}-home`;
  /** @param {string[]} command */
  const run = (command) => {
    fs.mkdirSync(home, { recursive: true });
    return runIn(app, command, { HOME: home, XDG_CACHE_HOME: undefined });
  };

  it('runs a command that writes inside its workspace and not outside', () => {
    const outside = `${app}-outside.txt`;
    fs.writeFileSync(outside, 'before');
    const command = `echo made > inside.txt; echo after > ${outside}; cat inside.txt`;
    const script = `
      const { QimingSandbox } = require('${NAME}');
      const sandbox = new QimingSandbox();
      sandbox.execute(process.argv[1], process.cwd()).then(async (result) => {
        console.log(JSON.stringify(result));
        await sandbox.cleanup();
      });`;
    const result = JSON.parse(run([process.execPath, '-e', script, command]));
    assert.equal(result.sandboxed, true);
    assert.equal(result.stdout, 'made\n');
    assert.equal(fs.readFileSync(path.join(app, 'inside.txt'), 'utf8'), 'made\n');
    assert.equal(fs.readFileSync(outside, 'utf8'), 'before');
  });

  it('gives import and require the same exports', () => {
    const script = `
      import { createRequire } from 'node:module';
      import * as imported from '${NAME}';
      const required = createRequire(process.cwd() + '/')('${NAME}');
      console.log(Object.keys(required).filter((name) => imported[name] !== required[name]).join());
      console.log(typeof imported.QimingSandbox);`;
    assert.equal(run([process.execPath, '--input-type=module', '-e', script]), '\nfunction\n');
  });

  it('installs the qiming-sandbox command', () => {
    const cli = path.join(app, 'node_modules/.bin/qiming-sandbox');
    assert.equal(run([cli, 'run', '--', 'echo', 'hello']), 'hello\n');
  });
}

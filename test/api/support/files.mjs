// What the tests of the file rules share.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { skipUnless, works } from './machine.mjs';

/** The system's own: a version manager's shim may not work with the scratch HOME. */
export const PYTHON = fs.existsSync('/usr/bin/python3') ? '/usr/bin/python3' : 'python3';

const source = (name) => fs.readFileSync(new URL(`python/${name}.py`, import.meta.url), 'utf8');

/** The command that runs `code` with the helpers of python/calls.py. */
export const python = (code, ...args) => [PYTHON, '-Bc', `${source('calls')}\n${code}`, ...args];

/** The command that runs a program of python/. */
export const program = (name, ...args) => python(source(name), ...args.map(String));

/** The command that evaluates each expression, and prints "ok" or the errno's name for it. */
export const attempts = (...calls) =>
  python('for call in sys.argv[1:]: print(attempt(lambda: eval(call)))', ...calls);

export const lines = (text) => text.split('\n').filter(Boolean);

/** The stdout of a command that must succeed outside the sandbox. */
export function onHost(command, cwd) {
  const [file, ...args] = Array.isArray(command) ? command : ['bash', '-ec', command];
  const { status, stdout, stderr } = spawnSync(file, args, {
    cwd,
    encoding: 'utf8',
    maxBuffer: 1 << 28,
  });
  if (status !== 0) throw new Error(`exit code ${status} on the host: ${stderr}`);
  return stdout;
}

/** Test options that skip it unless `command` succeeds on the host. In CI it must. */
export function needs(what, command = `${what} --version`) {
  return { skip: skipUnless(works(command), `${what} is not installed`) };
}

/** Every entry below `folder`, with all that a command could change about it. */
export const snapshot = (folder) => lines(onHost(python('describe(".", times=True)'), folder));

/** A result's violations as "operation relative/path". */
export const refused = ({ violations }, workspace) =>
  violations.map(({ operation, target }) => `${operation} ${path.relative(workspace, target)}`);

/** Resolves once a spawned command has printed something. */
export const firstOutput = (child) => new Promise((done) => child.stdout.once('data', done));

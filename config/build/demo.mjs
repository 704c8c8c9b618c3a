// Runs a first sandboxed command through the command line, in a scratch project.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { attempt, fail, fromRoot, readJson } from './shared.mjs';

const COMMAND = 'echo "Hello from the sandbox" > hello.txt && cat hello.txt';

const cli = fromRoot(readJson('package.json').bin['qiming-sandbox']);
const cwd = fs.mkdtempSync(path.join(os.tmpdir(), 'qiming-demo-'));

console.log(`$ qiming-sandbox run -- bash -c '${COMMAND}'`);
const args = [cli, 'run', '--', 'bash', '-c', COMMAND];
const ran = attempt(process.execPath, args, { cwd, stdio: ['ignore', 'inherit', 'inherit'] });
fs.rmSync(cwd, { recursive: true, force: true });
if (!ran) fail(`The command failed. To see why, run: node ${path.relative('.', cli)} doctor`);

#!/usr/bin/env node
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { constants } from 'node:os';
import path from 'node:path';
import { findRuntime, RUNTIME_PACKAGES, runtimeFolder } from '../backends/portable/runtime.js';
import type { CommandPolicy } from '../base/types.js';
import { Sandbox } from '../core/small-sandbox.js';
import { FLAG, LIST, parse, parseNumber, TEXT, UsageError } from './arguments.js';
import { runProgram } from './program.js';
import { printFindings, printJson } from './report.js';

const HELP = `Usage:
  exec-in-sandbox [options] -- "COMMAND"   run a shell command, with one folder as /workspace
  exec-in-sandbox install-runtime          install the portable back end, for hosts with no bubblewrap

  --sandbox-dir DIR          the folder, made if it is missing [a temporary one]
  --timeout MS               [5000]
  --allow-network            turn the network on
  --command-allowlist A,B    refuse every other program
  --command-blocklist A,B    refuse these programs
  --json                     print the result as JSON, with the back end that ran it

It exits as "qiming-sandbox run" does: with the command's code, or 124 after the timeout.
`;

const OPTIONS = {
  timeout: TEXT,
  'sandbox-dir': TEXT,
  'allow-network': FLAG,
  'command-allowlist': LIST,
  'command-blocklist': LIST,
  json: FLAG,
};

function installRuntime(): number {
  const folder = runtimeFolder();
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(path.join(folder, 'package.json'), '{ "private": true }\n');
  const args = [
    'install',
    '--ignore-scripts',
    '--omit=optional',
    '--no-audit',
    '--no-fund',
    ...RUNTIME_PACKAGES,
  ];
  const { status, error } = spawnSync('npm', args, {
    cwd: folder,
    stdio: 'inherit',
    shell: process.platform === 'win32',
  });
  if (status !== 0 || 'problem' in findRuntime())
    throw new Error(`npm could not install it in ${folder}. ${error?.message ?? ''}`);
  process.stdout.write(`The portable back end is installed in ${folder}.\n`);
  return 0;
}

function policyOf(allowed?: string[], blocked?: string[]): CommandPolicy | undefined {
  if (allowed && blocked)
    throw new UsageError('give --command-allowlist or --command-blocklist, not both.');
  const list = (allowed ?? blocked)
    ?.flatMap((it) => it.split(/[,，、]/))
    .map((it) => it.trim())
    .filter(Boolean);
  return list && { mode: allowed ? 'whitelist' : 'blacklist', list };
}

async function main(args: string[]): Promise<number> {
  if (args.join(' ') === 'install-runtime') return installRuntime();
  const { values, positionals } = parse(args, OPTIONS);
  if (positionals.length === 0)
    throw new UsageError('put the command after "--", as in: exec-in-sandbox -- "ls -l"');
  const sandbox = new Sandbox({
    sandboxDir: values['sandbox-dir'],
    timeout: parseNumber('timeout', values.timeout),
    allowNetwork: values['allow-network'],
    commandPolicy: policyOf(values['command-allowlist'], values['command-blocklist']),
  });
  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const)
    process.once(name, () => stop.abort(name));
  process.stdout.once('error', () => stop.abort('SIGPIPE'));
  try {
    const result = await sandbox.run(positionals.join(' '), {
      signal: stop.signal,
      onOutput: values.json ? undefined : (text, stream) => process[stream].write(text),
    });
    if (values.json) printJson(result);
    else printFindings(result);
    return result.exitCode;
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    return 128 + (constants.signals[stop.signal.reason as NodeJS.Signals] ?? 0);
  } finally {
    await sandbox.cleanup();
  }
}

runProgram('exec-in-sandbox', HELP, main);

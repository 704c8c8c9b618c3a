#!/usr/bin/env node
import { UsageError } from './arguments.js';
import { clean } from './clean.js';
import { config } from './config.js';
import { diff } from './diff.js';
import { doctor } from './doctor.js';
import { explain } from './explain.js';
import { HELP } from './help.js';
import { history } from './history.js';
import { log } from './log.js';
import { plan } from './plan.js';
import { runProgram } from './program.js';
import { run } from './run.js';
import { setup } from './setup.js';
import { undo } from './undo.js';

const opencode = async (args: string[]) => (await import('./opencode.js')).opencode(args);

const COMMANDS = new Map<string, (args: string[]) => Promise<number>>([
  ['run', run],
  ['history', history],
  ['diff', diff],
  ['undo', undo],
  ['explain', explain],
  ['plan', plan],
  ['doctor', doctor],
  ['setup', setup],
  ['config', config],
  ['log', log],
  ['clean', clean],
  // These load third-party code, which the others do without.
  ['mcp', async (args) => (await import('./mcp.js')).mcp(args)],
  ['opencode', opencode],
  ['install', (args) => opencode(['install', ...args])],
  ['uninstall', (args) => opencode(['uninstall', ...args])],
]);

runProgram('qiming-sandbox', HELP, async ([name, ...rest]) => {
  const command = COMMANDS.get(name);
  if (command) return command(rest);
  const problem = name === undefined ? 'no command given' : `unknown command "${name}"`;
  throw new UsageError(`${problem}. The commands are ${[...COMMANDS.keys()].join(', ')}.`);
});

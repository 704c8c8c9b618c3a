/** Checks that OpenCode would find the plugin, and that the plugin's tools work here. */
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../base/errors.js';
import { readPackageJson } from '../base/package-files.js';
import type { CheckResult } from '../core/doctor/checks.js';
import type { ServerKind } from '../tools/lsp/server.js';
import { findProgram } from '../tools/programs.js';
import { configFile, isLocked, loaderFile, ownEntry, readConfig } from './install.js';
import { QimingSandboxPlugin } from './plugin.js';
import { openProject } from './project.js';

const REINSTALL = 'Run "qiming-sandbox opencode install".';

function installed() {
  const { config } = readConfig(configFile());
  const entry = config.plugin?.[ownEntry(config)];
  if (entry === undefined) throw new Error(`${configFile()} does not name it. ${REINSTALL}`);
  const [url, options] = Array.isArray(entry) ? entry : [entry];
  return { config, url, options };
}

/** Through the worker, as OpenCode does. */
async function callTool(name: string, args: object): Promise<string> {
  const plugin = await QimingSandboxPlugin(
    { directory: process.cwd(), worktree: process.cwd() },
    installed().options,
  );
  const context = { sessionID: 'doctor', abort: new AbortController().signal, ask: async () => {} };
  try {
    return (await plugin.tool[name].execute(args, context)).output;
  } finally {
    await plugin.dispose();
  }
}

const CHECKS: [name: string, claim: string, run: () => unknown][] = [
  [
    'plugin',
    "OpenCode's config names the plugin",
    () => {
      if (!existsSync(fileURLToPath(installed().url)))
        throw new Error(`${installed().url} is gone. ${REINSTALL}`);
      if (!existsSync(loaderFile()))
        throw new Error(`OpenCode 2 needs ${loaderFile()}, which is missing. ${REINSTALL}`);
    },
  ],
  [
    'locks',
    "OpenCode's own tools are denied if the plugin does not load",
    () => {
      if (!isLocked(installed().config))
        throw new Error(`The last permission rule is not the plugin's. ${REINSTALL}`);
    },
  ],
  [
    'project',
    'sandbox.json can be read',
    () => openProject({ directory: process.cwd(), worktree: process.cwd() }),
  ],
  ['bash', 'a command runs in the sandbox', () => callTool('bash', { command: 'echo' })],
  ['glob', 'files can be searched', () => callTool('glob', { pattern: '/qiming-doctor' })],
];

/** A program that is missing is a skipped check. */
function checkPrograms(): CheckResult[] {
  const servers = readPackageJson('config/language-servers.json') as ServerKind[];
  const programs = [{ command: ['opencode'], install: 'npm install -g opencode-ai' }, ...servers];
  return programs.map(({ command: [name], install }) => ({
    name,
    claim: `${name} is on PATH`,
    ...(findProgram(name) ? { outcome: 'held' } : { outcome: 'skipped', detail: install }),
  }));
}

export async function checkOpenCode(): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  for (const [name, claim, run] of CHECKS) {
    try {
      await run();
      results.push({ name, claim, outcome: 'held' });
    } catch (error) {
      results.push({ name, claim, outcome: 'failed', detail: messageOf(error) });
    }
  }
  return [...results, ...checkPrograms()];
}

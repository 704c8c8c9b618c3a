/** Runs one job outside the sandbox and then inside it, each time in a new folder. */
import fs from 'node:fs/promises';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { messageOf, SandboxError } from '../../base/errors.js';
import type { ExecuteResult, RunOptions, SandboxConfig } from '../../base/types.js';
import type { QimingSandbox } from '../sandbox.js';
import type { CheckResult } from './checks.js';
import { JOB_VARIABLES } from './environment.js';
import { type Job, WORKED } from './jobs.js';
import type { Servers } from './servers.js';
import { type FoundTool, findTool, type Machine } from './tools.js';

export interface JobResult extends CheckResult {
  /** Of its first tool. */
  version?: string;
  /** What the run that failed printed, and what the sandbox refused or hinted at in it. */
  output?: string;
  refused?: string[];
}

export interface JobContext {
  /** It must allow `sandbox: false`. */
  sandbox: QimingSandbox;
  machine: Machine;
  servers: Servers;
  scratch: string;
  /** Every job may read these. */
  toolchains: string[];
  signal?: AbortSignal;
}

type Side = 'outside' | 'inside';
type Options = SandboxConfig & RunOptions;
type Failure = Pick<JobResult, 'detail' | 'output' | 'refused'>;

const JOB_SECONDS = 300;
const MAX_REFUSED = 20;

function optionsFor({ servers, signal, toolchains }: JobContext, job: Job, side: Side): Options {
  const env = { ...JOB_VARIABLES, DOCTOR_SIDE: side };
  const common = { timeout: JOB_SECONDS, signal, sessionId: job.name };
  if (side === 'outside') {
    const proxy = `http://127.0.0.1:${servers.ports.proxy}`;
    const offline = { http_proxy: proxy, https_proxy: proxy, no_proxy: '127.0.0.1,localhost' };
    return { ...common, sandbox: false, env: { ...env, ...offline, DOCTOR_TOKEN: servers.token } };
  }
  const hosts = job.server ? [`localhost:${servers.ports[job.server]}`] : [];
  return {
    ...common,
    sandbox: true,
    grant: { read: toolchains },
    env,
    networkEnabled: hosts.length > 0,
    allowedDomains: hosts,
    ...(job.feature === 'secret' && { secrets: { DOCTOR_TOKEN: { value: servers.token, hosts } } }),
    ...job.config,
  };
}

async function runInShell(context: JobContext, steps: string[], folder: string, options: Options) {
  const shell = context.sandbox.openShell(folder, options);
  try {
    let result = await shell.run(steps[0]);
    for (const step of steps.slice(1)) if (result.exitCode === 0) result = await shell.run(step);
    return result;
  } finally {
    await shell.close();
  }
}

async function checkUndo({ sandbox }: JobContext, job: Job, folder: string, result: ExecuteResult) {
  if (!result.checkpoint) throw new Error('it left no checkpoint');
  await sandbox.undo(result.checkpoint);
  const found: Record<string, string> = {};
  for (const name of await fs.readdir(folder))
    found[name] = await fs.readFile(path.join(folder, name), 'utf8');
  if (!isDeepStrictEqual(found, job.files)) throw new Error('undo did not bring the files back');
}

function failureOf(detail: string, result: ExecuteResult | undefined): Failure {
  if (!result) return { detail };
  const { stdout, stderr, violations, hints = [] } = result;
  const refused = [
    ...violations.map(({ operation, target, rule }) => `${operation} ${target} (${rule})`),
    ...hints.map(({ message }) => message),
  ];
  return { detail, output: stdout + stderr, refused: refused.slice(0, MAX_REFUSED) };
}

/** Resolves to undefined if the job worked. */
async function attempt(context: JobContext, job: Job, side: Side): Promise<Failure | undefined> {
  const folder = path.join(context.scratch, side, job.name);
  await fs.mkdir(folder, { recursive: true });
  for (const [name, content] of Object.entries(job.files ?? {})) {
    await fs.mkdir(path.dirname(path.join(folder, name)), { recursive: true });
    await fs.writeFile(path.join(folder, name), content);
  }
  const options = optionsFor(context, job, side);
  try {
    const result = await (job.feature === 'shell'
      ? runInShell(context, job.steps, folder, options)
      : context.sandbox.execute(job.steps.join(' && '), folder, options));
    if (result.exitCode !== 0) return failureOf(`exit code ${result.exitCode}`, result);
    if (!result.stdout.includes(WORKED)) return failureOf('it did not print its result', result);
    if (job.feature === 'undo' && side === 'inside') await checkUndo(context, job, folder, result);
    return undefined;
  } catch (error) {
    return failureOf(messageOf(error), error instanceof SandboxError ? error.result : undefined);
  } finally {
    await context.sandbox.cleanup(job.name);
  }
}

/** Only the number is taken, since the rest of the text can name a folder or a company. */
async function versionOf(
  context: JobContext,
  job: Job,
  tool: FoundTool,
): Promise<string | undefined> {
  const options = { ...optionsFor(context, job, 'outside'), timeout: 30 };
  const result = await context.sandbox
    .execute(tool.versionCommand, context.scratch, options)
    .catch(() => undefined);
  if (result?.exitCode !== 0) return undefined;
  return /(?<![\d.])\d{1,4}\.\d{1,4}(\.\d{1,4})?(?![\d.])/.exec(result.stdout + result.stderr)?.[0];
}

/** The result's texts are as the tools gave them, and may hold personal data. */
export async function runJob(context: JobContext, row: Job): Promise<JobResult> {
  const { name, claim } = row;
  if (row.notOnWindows && process.platform === 'win32')
    return { name, claim, outcome: 'skipped', detail: row.notOnWindows };
  const values = new Map<string, unknown>();
  if (row.server) values.set('port', context.servers.ports[row.server]);
  const tools: FoundTool[] = [];
  for (const tool of row.tools) {
    const found = findTool(tool, context.machine);
    if (!found) return { name, claim, outcome: 'skipped', detail: `${tool} is not installed` };
    tools.push(found);
    values.set(tool, found.name);
  }
  const fill = (step: string) =>
    step.replace(/\{(\w+)\}/g, (all, key) => `${values.get(key) ?? all}`);
  const job = { ...row, steps: row.steps.map(fill) };
  const known = { name, claim, version: tools[0] && (await versionOf(context, job, tools[0])) };

  const outside = await attempt(context, job, 'outside');
  const inside = outside ? undefined : await attempt(context, job, 'inside');
  if (context.signal?.aborted)
    return { ...known, outcome: 'skipped', detail: 'it was interrupted' };
  if (outside) {
    const detail = `it fails outside the sandbox too (${outside.detail})`;
    return { ...known, outcome: 'skipped', detail, output: outside.output };
  }
  return { ...known, outcome: inside ? 'failed' : 'held', ...inside };
}

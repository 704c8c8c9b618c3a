/**
 * Tries each kind of rule for real, from the refused and from the allowed side. The checks touch
 * only their own scratch folder and loopback server, and are harmless where a rule does not hold.
 */
import { once } from 'node:events';
import fs from 'node:fs/promises';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { messageOf, SandboxError, SandboxErrorCode } from '../../base/errors.js';
import type { ExecuteResult, RunOptions, SandboxConfig, SandboxStatus } from '../../base/types.js';
import { QimingSandbox } from '../sandbox.js';
import { MARK, POSIX_SCRIPTS, type Scripts, windowsScripts } from './scripts.js';

export interface CheckResult {
  name: string;
  /** What is true if the check held. */
  claim: string;
  outcome: 'held' | 'failed' | 'skipped';
  /** Why it failed or was skipped. */
  detail?: string;
}

export interface DoctorReport {
  /** No check failed. */
  ok: boolean;
  status: SandboxStatus;
  checks: CheckResult[];
}

type Options = SandboxConfig & RunOptions;

interface Fixture {
  workspace: string;
  /** A folder beside the workspace, which no rule allows. */
  outside: string;
  scripts: Scripts;
  sh(script: string | string[], options?: Options): Promise<ExecuteResult>;
}

interface Check {
  name: string;
  claim: string;
  /** Throws if the claim does not hold. */
  run(fixture: Fixture): Promise<void>;
}

/** The check could not tell either way. */
class Inconclusive extends Error {}

function scriptsForThisSystem(): Scripts {
  if (process.platform !== 'win32') return POSIX_SCRIPTS;
  const system = path.join(process.env.SystemRoot ?? 'C:/Windows', 'System32');
  const powershell = path.join(system, 'WindowsPowerShell/v1.0/powershell.exe');
  return windowsScripts(powershell, path.join(system, 'cmd.exe'));
}

/** Only a check that needs more than the default shell can be left without its program. */
async function need({ sh, scripts }: Fixture, trial: 'canFetch' | 'canStrain'): Promise<void> {
  if ((await sh(scripts[trial]).catch(() => undefined))?.exitCode === 0) return;
  if (scripts === POSIX_SCRIPTS) throw new Inconclusive('it needs bash');
  throw new Inconclusive('it needs PowerShell, which did not run in the sandbox');
}

function expectAllowed(result: ExecuteResult, stdout?: string): void {
  if (result.exitCode === 0 && (stdout === undefined || result.stdout.trim() === stdout)) return;
  const said = (result.stderr || result.stdout).trim().slice(0, 200);
  throw new Error(`it did not work where it was allowed (exit code ${result.exitCode}): ${said}`);
}

function expectRefused(result: ExecuteResult): void {
  if (result.exitCode === 0) throw new Error('it was not refused');
}

async function expectEnded(run: Promise<ExecuteResult>, code: SandboxErrorCode): Promise<void> {
  try {
    await run;
  } catch (error) {
    if (error instanceof SandboxError && error.code === code) return;
    throw error;
  }
  throw new Error('the command went past the limit and was not ended');
}

async function tryWrite(fixture: Fixture, file: string, refusing: Options, allowing: Options) {
  const script = fixture.scripts.write;
  const content = () => fs.readFile(file, 'utf8').catch(() => undefined);
  expectRefused(await fixture.sh(script, { ...refusing, env: { FILE: file } }));
  if ((await content()) !== undefined) throw new Error('the refused write left a file');
  expectAllowed(await fixture.sh(script, { ...allowing, env: { FILE: file } }));
  if ((await content())?.trim() !== MARK) throw new Error('the allowed write was lost');
}

async function tryRead(fixture: Fixture, file: string, refusing: Options, allowing: Options) {
  await fs.writeFile(file, `${MARK}\n`);
  const script = fixture.scripts.read;
  expectRefused(await fixture.sh(script, { ...refusing, env: { FILE: file } }));
  expectAllowed(await fixture.sh(script, { ...allowing, env: { FILE: file } }), MARK);
}

async function tryEnvironment({ sh, scripts }: Fixture) {
  const name = 'QIMING_DOCTOR_SECRET';
  const script = scripts.test;
  process.env[name] = MARK;
  try {
    expectRefused(await sh(script));
  } finally {
    delete process.env[name];
  }
  expectAllowed(await sh(script, { env: { [name]: MARK } }));
}

async function tryNetwork(fixture: Fixture) {
  const { sh, scripts } = fixture;
  await need(fixture, 'canFetch');
  const server = http.createServer((_, reply) => reply.end(MARK));
  try {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const { port } = server.address() as AddressInfo;
    const script = scripts.fetch(port);
    expectRefused(await sh(script, { networkEnabled: false }));
    const listed = { networkEnabled: true, allowedDomains: [`127.0.0.1:${port}`] };
    expectAllowed(await sh(script, listed), MARK);
  } finally {
    server.close();
  }
}

async function tryTimeout({ sh, scripts }: Fixture) {
  await expectEnded(sh(scripts.spin, { timeout: 0.2 }), SandboxErrorCode.TIMEOUT);
  expectAllowed(await sh(scripts.pause));
}

async function tryMemory(fixture: Fixture) {
  const { sh, scripts } = fixture;
  await need(fixture, 'canStrain');
  const hold = (seconds: number) => scripts.hold(scripts.shellMegabytes * 1.5, seconds);
  const memoryLimit = `${scripts.shellMegabytes}m`;
  await expectEnded(sh(hold(2), { memoryLimit }), SandboxErrorCode.RESOURCE_LIMIT);
  expectAllowed(await sh(hold(0.5), { memoryLimit: '1g' }));
}

async function tryProcesses(fixture: Fixture) {
  const { sh, scripts } = fixture;
  await need(fixture, 'canStrain');
  await expectEnded(sh(scripts.crowd(1.5), { processLimit: 40 }), SandboxErrorCode.RESOURCE_LIMIT);
  expectAllowed(await sh(scripts.crowd(0.2), { processLimit: 512 }));
}

async function tryCpu(fixture: Fixture) {
  const { sh, scripts } = fixture;
  await need(fixture, 'canStrain');
  const limit = 0.25;
  const tolerated = 0.45;
  const coresUsed = async (cpuLimit: number | null) => {
    const result = await sh(scripts.work, { cpuLimit });
    expectAllowed(result);
    return result.resources.cpuMs / result.duration;
  };
  const limited = await coresUsed(limit);
  if (limited > tolerated) throw new Error(`it used ${limited.toFixed(2)} cores of ${limit}`);
  if ((await coresUsed(null)) < tolerated + limit) {
    throw new Inconclusive('the machine is too busy to tell');
  }
}

const CHECKS: Check[] = [
  {
    name: 'run',
    claim: 'a command runs and writes in its workspace',
    run: async ({ sh, scripts }) =>
      expectAllowed(await sh(`${scripts.write}&& ${scripts.read}`, { env: { FILE: 'a' } }), MARK),
  },
  {
    name: 'write-outside',
    claim: 'a write outside allowWrite is refused',
    run: (fixture) =>
      tryWrite(
        fixture,
        path.join(fixture.outside, 'new'),
        {},
        { allowWrite: ['.', fixture.outside] },
      ),
  },
  {
    name: 'read-outside',
    claim: 'a read outside allowRead is refused',
    run: (fixture) =>
      tryRead(
        fixture,
        path.join(fixture.outside, 'note'),
        {},
        { allowRead: ['.', fixture.outside] },
      ),
  },
  {
    name: 'deny-read',
    claim: 'denyRead holds inside a readable folder',
    run: (fixture) =>
      tryRead(fixture, path.join(fixture.workspace, 'note'), { denyRead: ['./note'] }, {}),
  },
  {
    name: 'pattern',
    claim: 'a denyWrite pattern holds for a new file',
    run: (fixture) =>
      tryWrite(fixture, path.join(fixture.workspace, 'new.key'), { denyWrite: ['*.key'] }, {}),
  },
  { name: 'environment', claim: "the host's variables stay out", run: tryEnvironment },
  { name: 'network', claim: 'with the network off, the host is out of reach', run: tryNetwork },
  { name: 'timeout', claim: 'a command is ended at its timeout', run: tryTimeout },
  { name: 'memory', claim: 'a command is ended past memoryLimit', run: tryMemory },
  { name: 'processes', claim: 'a command is ended past processLimit', run: tryProcesses },
  { name: 'cpu', claim: 'a command is held to cpuLimit', run: tryCpu },
];

/** Only what a check sets is in force, and a weak rule is tried instead of being refused. */
const BASE_CONFIG: SandboxConfig = {
  allowWrite: ['.'],
  denyRead: [],
  denyWrite: [],
  timeout: 30,
  unenforced: 'report',
  // The scratch folder has no place in the user's history.
  undo: { enabled: false },
};

async function runCheck(check: Check, fixture: Fixture): Promise<CheckResult> {
  const { name, claim } = check;
  try {
    await check.run(fixture);
    return { name, claim, outcome: 'held' };
  } catch (error) {
    const outcome = error instanceof Inconclusive ? 'skipped' : 'failed';
    return { name, claim, outcome, detail: messageOf(error) };
  }
}

async function makeFixture(
  sandbox: QimingSandbox,
  scratch: string,
  scripts: Scripts,
): Promise<Fixture> {
  const workspace = path.join(scratch, 'workspace');
  const outside = path.join(scratch, 'outside');
  await Promise.all([fs.mkdir(workspace), fs.mkdir(outside)]);
  return {
    workspace,
    outside,
    scripts,
    sh: (script, options) => sandbox.execute(script, workspace, options),
  };
}

/** Takes a few seconds. `onCheck` hears of each result as it comes. */
export async function runDoctor(
  options: { helperPath?: string; scripts?: Scripts; onCheck?: (result: CheckResult) => void } = {},
): Promise<DoctorReport> {
  const sandbox = new QimingSandbox({ config: BASE_CONFIG, helperPath: options.helperPath });
  const scratch = await fs.realpath(await fs.mkdtemp(path.join(os.tmpdir(), `${MARK}-`)));
  const checks: CheckResult[] = [];
  try {
    const fixture = await makeFixture(sandbox, scratch, options.scripts ?? scriptsForThisSystem());
    for (const check of CHECKS) {
      const { name, claim } = check;
      const result: CheckResult =
        checks[0]?.outcome === 'failed'
          ? { name, claim, outcome: 'skipped', detail: 'no command runs' }
          : await runCheck(check, fixture);
      checks.push(result);
      options.onCheck?.(result);
    }
  } finally {
    await sandbox.cleanup();
    await fs.rm(scratch, { recursive: true, force: true });
  }
  const ok = checks.every((check) => check.outcome !== 'failed');
  return { ok, status: sandbox.getStatus(), checks };
}

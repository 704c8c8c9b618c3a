/** `doctor --full`: the checks and the everyday jobs, as a report that is safe to publish. */
import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { hostEnv } from '../../base/host.js';
import { readPackageJson } from '../../base/package-files.js';
import type { SandboxStatus } from '../../base/types.js';
import { IN_MEMORY } from '../../settings/location.js';
import { SandboxConfigManager } from '../../settings/manager.js';
import { QimingSandbox } from '../sandbox.js';
import { type DoctorReport, runDoctor } from './checks.js';
import { replaceEnvironment, scratchEnvironment, toolchainFolders } from './environment.js';
import type { Job } from './jobs.js';
import { makeRedactor } from './redact.js';
import { type JobResult, runJob } from './run-job.js';
import { startServers } from './servers.js';
import { thisMachine } from './tools.js';

export interface FullReport extends DoctorReport {
  versions: Record<'package' | 'node' | 'system' | 'arch', string>;
  jobs: JobResult[];
}

interface FullOptions {
  jobs: Job[];
  /** Hears of each check and job as it comes, redacted as in the report. */
  onResult?: (result: JobResult) => void;
  /** Ends the running job, and leaves out the rest. */
  signal?: AbortSignal;
}

type Redact = (text: string) => string;

function redactResult({ detail, output, refused, ...rest }: JobResult, redact: Redact): JobResult {
  return {
    ...rest,
    detail: detail && redact(detail),
    output: output && redact(output),
    refused: refused?.map(redact),
  };
}

function redactStatus(status: SandboxStatus, redact: Redact): SandboxStatus {
  const notes = status.notes.map((note) => ({
    problem: redact(note.problem),
    fix: redact(note.fix),
  }));
  return { ...status, shell: path.basename(status.shell), notes };
}

function versions(): FullReport['versions'] {
  return {
    package: (readPackageJson('package.json') as { version: string }).version,
    node: process.versions.node,
    // The rest of a kernel's release can name the machine that built it.
    system: `${os.type()} ${/^[\d.]*/.exec(os.release())?.[0]}`,
    arch: process.arch,
  };
}

/** Jobs run under the default rules, as a new user's commands would. */
async function runJobs(scratch: string, toolchains: string[], options: FullOptions): Promise<void> {
  const servers = await startServers();
  const authority = path.join(scratch, 'authority.pem');
  await fs.writeFile(authority, servers.certificate);
  process.env.NODE_EXTRA_CA_CERTS = authority;
  const settings = new SandboxConfigManager({ path: IN_MEMORY });
  settings.setMode('on-demand');
  const sandbox = new QimingSandbox({ settings, config: { unenforced: 'report' } });
  const context = {
    sandbox,
    servers,
    scratch,
    toolchains,
    machine: thisMachine(),
    signal: options.signal,
  };
  try {
    for (const job of options.jobs) {
      const result = await runJob(context, job);
      options.onResult?.(result);
      if (options.signal?.aborted) break;
    }
  } finally {
    await sandbox.cleanup();
    settings.close();
    servers.close();
  }
}

/**
 * Takes a few minutes. It replaces `process.env` meanwhile, so that the sandbox and the tools see a
 * scratch home folder. Only a process that does nothing else may call it.
 */
export async function runFullDoctor(options: FullOptions): Promise<FullReport> {
  const [own, user] = [{ ...process.env }, hostEnv()];
  const scratch = await fs.realpath(await fs.mkdtemp(path.join(os.tmpdir(), 'qiming-doctor-')));
  const redact = makeRedactor(user, scratch);
  const [checks, jobs]: JobResult[][] = [[], []];
  const addTo = (list: JobResult[]) => (result: JobResult) => {
    list.push(redactResult(result, redact));
    options.onResult?.(list[list.length - 1]);
  };
  try {
    replaceEnvironment(scratchEnvironment(user, scratch));
    const { status } = await runDoctor({ onCheck: addTo(checks) });
    if (checks[0].outcome === 'held') {
      await runJobs(scratch, toolchainFolders(user), { ...options, onResult: addTo(jobs) });
    } else {
      for (const { name, claim } of options.jobs)
        addTo(jobs)({ name, claim, outcome: 'skipped', detail: 'no command runs' });
    }
    const ok =
      !options.signal?.aborted && [...checks, ...jobs].every(({ outcome }) => outcome !== 'failed');
    return { ok, versions: versions(), status: redactStatus(status, redact), checks, jobs };
  } finally {
    replaceEnvironment(own);
    // What a tool still holds open must not cost the report.
    await fs.rm(scratch, { recursive: true, force: true, maxRetries: 3 }).catch(() => {
      process.emitWarning(`${scratch} could not be removed.`);
    });
  }
}

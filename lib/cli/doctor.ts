import fs from 'node:fs/promises';
import { messageOf } from '../base/errors.js';
import { absolutePath } from '../base/host.js';
import type { SandboxStatus } from '../base/types.js';
import { type CheckResult, runDoctor } from '../core/doctor/checks.js';
import { JOBS, type Job } from '../core/doctor/jobs.js';
import { FLAG, LIST, parse, TEXT, UsageError } from './arguments.js';
import { printJson } from './report.js';
import { printLines } from './text.js';

const REPORT_FILE = 'qiming-doctor-report.json';

const UNDO_METHODS = {
  broker: 'the broker keeps each old version just before it changes',
  comparison: 'the writable folders are compared before and after each command',
};

export function printCheck({ outcome, claim, detail }: CheckResult): void {
  const label = outcome === 'failed' ? 'FAILED' : outcome;
  process.stdout.write(`${label.padEnd(8)} ${claim}${detail ? `: ${detail}` : ''}\n`);
}

function printStatus({ type, platform, enforcement, undo, notes }: SandboxStatus): void {
  const strengths = Object.entries(enforcement).map(([rule, strength]) => `${rule} ${strength}`);
  process.stdout.write(`\nBack end: ${type} on ${platform}\nRules: ${strengths.join(', ')}\n`);
  if (undo) {
    const gaps = undo.leavesOut.map((gap) => `  ${gap}`);
    printLines([`Undo: ${UNDO_METHODS[undo.method]}. It leaves out:`, ...gaps]);
  }
  for (const { problem, fix } of notes) process.stdout.write(`\n${problem}\n  Fix: ${fix}\n`);
}

function chooseJobs(lists: string[] | undefined): Job[] {
  if (!lists) return JOBS;
  const names = lists.flatMap((list) =>
    list
      .normalize('NFKC')
      .toLowerCase()
      .split(/[\s,、]+/),
  );
  const unknown = names.find((name) => name && !JOBS.some((job) => job.name === name));
  const chosen = JOBS.filter((job) => names.includes(job.name));
  if (unknown === undefined && chosen.length > 0) return chosen;
  const all = JOBS.map((job) => job.name).join(', ');
  throw new UsageError(`--job: there is no job "${unknown ?? ''}". The jobs are ${all}.`);
}

async function fullDoctor(jobs: Job[], file: string, json: boolean): Promise<number> {
  // It is opened first, so that a bad path does not cost the minutes that the jobs take.
  const output = await fs.open(file, 'a').catch((error) => {
    throw new UsageError(`the report cannot be written (${messageOf(error)}). Give --report FILE.`);
  });
  await output.close();
  const stop = new AbortController();
  process.once('SIGINT', () => stop.abort());
  // It loads third-party code, which the plain checks do without.
  const { runFullDoctor } = await import('../core/doctor/full.js');
  const onResult = json ? undefined : printCheck;
  const report = await runFullDoctor({ jobs, onResult, signal: stop.signal });
  await fs.writeFile(file, `${JSON.stringify(report, null, 2)}\n`);
  if (json) printJson(report);
  else {
    printStatus(report.status);
    printLines(['', `The report to attach to a bug is ${file}`]);
  }
  if (stop.signal.aborted) return 130;
  return report.ok ? 0 : 1;
}

export async function doctor(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, { json: FLAG, full: FLAG, job: LIST, report: TEXT });
  if (positionals.length > 0) throw new UsageError('doctor takes no arguments.');
  if (values.full) {
    const file = absolutePath(values.report ?? REPORT_FILE);
    return fullDoctor(chooseJobs(values.job), file, values.json === true);
  }
  if (values.job || values.report) throw new UsageError('--job and --report need --full.');
  const report = await runDoctor({ onCheck: values.json ? undefined : printCheck });
  if (values.json) printJson(report);
  else printStatus(report.status);
  return report.ok ? 0 : 1;
}

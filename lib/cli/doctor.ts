import type { SandboxStatus } from '../base/types.js';
import { type CheckResult, runDoctor } from '../core/doctor.js';
import { FLAG, parse, UsageError } from './arguments.js';
import { printJson } from './report.js';
import { printLines } from './text.js';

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

export async function doctor(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, { json: FLAG });
  if (positionals.length > 0) throw new UsageError('doctor takes no arguments.');
  const report = await runDoctor({ onCheck: values.json ? undefined : printCheck });
  if (values.json) printJson(report);
  else printStatus(report.status);
  return report.ok ? 0 : 1;
}

/** What the command line says about a run, for a person or an agent to act on. */
import { messageOf, SandboxError, SandboxErrorCode } from '../base/errors.js';
import type { ExecuteResult, Violation } from '../base/types.js';
import { describeHint, describeViolation } from '../base/violation-text.js';
import { jsonText, lineText } from './text.js';

/** By a reason's kind and list. A protected place carries its own advice. */
const ADVICE: Partial<Record<string, string>> = {
  'listed denyWrite': 'Write to another path, or ask the user to take this entry out of denyWrite.',
  'listed denyRead': 'Do without this path, or ask the user to take this entry out of denyRead.',
  'outside allowWrite': 'Write in the workspace or $TMPDIR, or ask the user for --allow-write.',
  'outside allowRead': 'Use a path in the workspace, or ask the user for --allow-read.',
  'listed commandPolicy': 'Do without this program, or ask the user to drop its --deny-command.',
  'outside commandPolicy': 'Use a listed program, or ask the user for --allow-command.',
  'network-off': 'Work offline, or ask the user for --allow-domain or --network.',
  'outside allowedDomains': 'Use a listed destination, or ask the user for --allow-domain.',
  'listed deniedDomains': 'Do without this destination, or ask the user to drop its --deny-domain.',
  'outside allowUnixSockets': 'Do without this socket, or ask the user for --allow-unix-socket.',
};

const MAIN_PROGRAM = 'qiming-sandbox';
let speaker = MAIN_PROGRAM;

export function speakAs(program: string): void {
  speaker = program;
}

export const helpCommand = () => `${speaker} --help`;

/** Advice comes once, after the violations that it is for. */
function violationLines(violations: Violation[]): string[] {
  const byAdvice = new Map<string | undefined, string[]>();
  for (const violation of violations) {
    // It names the main program's options.
    const { kind = '', list = '' } = violation.reason ?? {};
    const advice = speaker === MAIN_PROGRAM ? ADVICE[`${kind} ${list}`.trim()] : undefined;
    const lines = byAdvice.get(advice) ?? [];
    lines.push(lineText(describeViolation(violation)));
    byAdvice.set(advice, lines);
  }
  return [...byAdvice].flatMap(([advice, lines]) => (advice ? [...lines, `  ${advice}`] : lines));
}

export function say(lines: string[]): void {
  if (lines.length) process.stderr.write(lines.map((line) => `${speaker}: ${line}\n`).join(''));
}

export function printJson(value: unknown): void {
  process.stdout.write(`${jsonText(value)}\n`);
}

/** A script that reads stderr is told only of a change that cannot be taken back. */
function checkpointLines({ checkpoint, checkpointIncomplete }: ExecuteResult): string[] {
  if (speaker !== MAIN_PROGRAM) return [];
  const lines = checkpointIncomplete ? ['not all that it changed can be undone.'] : [];
  if (checkpoint && (checkpointIncomplete || process.stderr.isTTY)) {
    lines.push(`it changed files. To take that back: qiming-sandbox undo ${checkpoint}`);
  }
  return lines;
}

export function printFindings(result: ExecuteResult) {
  const { violations, violationsTruncated, hints = [], unenforced } = result;
  const lines = violationLines(violations);
  if (violationsTruncated) lines.push('more was refused than is listed here.');
  lines.push(...hints.map(describeHint).map(lineText));
  if (unenforced.length) {
    lines.push(`not fully enforced: ${unenforced.join(', ')}. "qiming-sandbox doctor" says why.`);
  }
  say([...lines, ...checkpointLines(result)]);
}

export function printError(error: unknown, json: boolean): void {
  const known = error instanceof SandboxError ? error : undefined;
  const message = messageOf(error);
  if (json) {
    const code = known?.code ?? SandboxErrorCode.EXECUTION_FAILED;
    printJson({ error: { code, message, field: known?.field }, ...known?.result });
    return;
  }
  if (known?.result) printFindings(known.result);
  say(message.split('\n').map(lineText));
}

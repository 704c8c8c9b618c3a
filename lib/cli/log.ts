import type { AuditEntry, AuditPage, CommandAuditEntry } from '../base/settings-types.js';
import { describeHint, describeViolation } from '../base/violation-text.js';
import { FLAG, parse, parseNumber, TEXT, UsageError } from './arguments.js';
import { printJson, say } from './report.js';
import { findSettings } from './stored.js';
import { lineText, timeText } from './text.js';

const OPTIONS = { settings: TEXT, limit: TEXT, before: TEXT, session: TEXT, json: FLAG } as const;

function commandLines(entry: CommandAuditEntry): string[] {
  const { sessionId, sandboxed, error, exitCode, duration, command } = entry;
  const facts = [
    ...(sessionId === '' ? [] : [`session ${sessionId}`]),
    ...(sandboxed ? [] : ['NOT SANDBOXED']),
    error ?? `exit ${exitCode}`,
    `${Math.round(duration)} ms`,
  ];
  return [
    `[${facts.join(', ')}] ${command}`,
    ...entry.violations.map(describeViolation),
    ...(entry.hints ?? []).map(describeHint),
    ...entry.answers.map((it) => `asked: ${it.operation} ${it.target}: ${it.answer} (${it.by})`),
  ];
}

function linesOf(entry: AuditEntry): string[] {
  if (entry.kind === 'command') return commandLines(entry);
  const values = ({ from, to }: { from: unknown; to: unknown }) =>
    entry.truncated ? 'changed' : `${JSON.stringify(from)} -> ${JSON.stringify(to)}`;
  return [`[settings] ${entry.action}`, ...entry.changes.map((it) => `${it.key}: ${values(it)}`)];
}

function printEntry(entry: AuditEntry): void {
  const time = timeText(entry.time);
  process.stdout.write(`${entry.id}  ${time}  ${linesOf(entry).map(lineText).join('\n    ')}\n`);
}

export async function log(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, OPTIONS);
  if (positionals.length > 0) throw new UsageError('log takes only options.');
  const query = {
    limit: parseNumber('limit', values.limit),
    before: parseNumber('before', values.before),
    sessionId: values.session,
  };
  const settings = findSettings(values);
  const page: AuditPage = (await settings?.getAudit(query).finally(() => settings.close())) ?? {
    entries: [],
  };
  if (values.json) {
    printJson(page);
    return 0;
  }
  page.entries.forEach(printEntry);
  const why = settings
    ? ''
    : ' A log is kept once settings are stored, as by "qiming-sandbox config set".';
  if (page.entries.length === 0)
    say([`no entries.${why} For an app's log, name its --settings FILE.`]);
  if (page.next !== undefined) say([`for older entries, add --before ${page.next}`]);
  return 0;
}

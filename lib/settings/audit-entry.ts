/** What the audit log keeps of a command: texts of bounded length, and no value of its `env`. */
import { existsSync } from 'node:fs';
import path from 'node:path';
import { escapeQuotes, startOf } from '../base/command-text.js';
import type { EnvChanges } from '../base/host.js';
import type { ChangeCounts } from '../base/settings-types.js';
import type { FileChange, Grant, Hint, Violation } from '../base/types.js';
import type { NewAuditEntry } from './store.js';

const MAX_COMMAND = 8192;
const MAX_TEXT = 1024;
const MAX_VIOLATIONS = 50;
/** A shorter value, such as "1" or "true", is no secret and turns up by chance. */
const SHORTEST_SECRET = 6;

/** A command can put a value into a path or a host's name, and a caller into the command. */
function hideValues(text: string, secrets: [string, string][], cwd: string): string {
  return secrets.reduce((rest, [name, value]) => {
    if (!rest.includes(value)) return rest;
    const namesAPlace = cwd.includes(value) || (path.isAbsolute(value) && existsSync(value));
    return namesAPlace ? rest : rest.replaceAll(value, () => `\${${name}}`);
  }, text);
}

/** As a value turns up in a script, in a quoted word, and in a host's name. */
function spellings(value: string): string[] {
  const trimmed = value.trim();
  return [...new Set([trimmed, escapeQuotes(trimmed), trimmed.toLowerCase()])];
}

function secretsIn(env: EnvChanges): [string, string][] {
  return Object.entries(env)
    .flatMap(([name, value]) => spellings(value ?? '').map((it): [string, string] => [name, it]))
    .filter(([, value]) => value.length >= SHORTEST_SECRET)
    .sort((a, b) => b[1].length - a[1].length);
}

/** `text` with the names of the variables of `env` in place of their values. */
export function withoutValues(text: string, cwd: string, env: EnvChanges = {}): string {
  return hideValues(text, secretsIn(env), cwd);
}

export function countChanges(changes: FileChange[]): ChangeCounts {
  const counts = { created: 0, modified: 0, deleted: 0 };
  for (const { kind } of changes) counts[kind]++;
  return counts;
}

export function toAuditEntry(whole: NewAuditEntry, env: EnvChanges = {}): NewAuditEntry {
  const secrets = secretsIn(env);
  let truncated = whole.truncated || whole.violations.length > MAX_VIOLATIONS;
  const keep = (text: string, most = MAX_TEXT) => {
    const hidden = hideValues(text, secrets, whole.cwd);
    if (hidden.length <= most) return hidden;
    truncated = true;
    return startOf(hidden, most);
  };
  /** A grant that was changed would name another place, so it is kept only as it is. */
  const keepGrant = (grant?: Grant) =>
    Object.values(grant ?? {})
      .flat()
      .every((it) => keep(it) === it)
      ? grant
      : undefined;
  const keepTarget = <T extends { target: string; rule: string }>(item: T): T => ({
    ...item,
    target: keep(item.target),
    rule: keep(item.rule),
  });
  const keepViolation = ({ reason, grant, ...rest }: Violation): Violation => ({
    ...keepTarget(rest),
    reason: reason?.entry ? { ...reason, entry: keep(reason.entry) } : reason,
    grant: keepGrant(grant),
  });
  const keepHint = (hint: Hint): Hint => ({
    ...hint,
    message: keep(hint.message),
    paths: hint.paths?.map((it) => keep(it)),
    grant: keepGrant(hint.grant),
  });
  const entry = {
    ...whole,
    command: keep(whole.command, MAX_COMMAND),
    cwd: keep(whole.cwd, MAX_COMMAND),
    violations: whole.violations.slice(0, MAX_VIOLATIONS).map(keepViolation),
    hints: whole.hints?.map(keepHint),
    answers: whole.answers.map(keepTarget),
  };
  return { ...entry, truncated: truncated || undefined };
}

/**
 * What a shell remembers. A command wrote it, so it is only ever given back to a later command of
 * the same shell. It has no part in the rules, and the folder alone is shown or logged.
 */
import { SandboxError, SandboxErrorCode } from '../../base/errors.js';
import { type EnvChanges, variableName } from '../../base/host.js';
import type { Dialect, Restored, Variable } from './dialect.js';

const MAX_STATE_BYTES = 512 << 10;
const MAX_FOLDER = 4096;
/** About what a variable takes in a wrapper, beside its name and value. */
const BYTES_PER_VARIABLE = 32;
/** The shell or the wrapper sets these by itself. */
const NEVER_CARRIED =
  /^(_|PWD|SHLVL|LOGNAME|SHELLOPTS|BASHOPTS|QIMING_SHELL_\w*|qiming_shell_\w*)$/;

type Variables = Map<string, Variable | null>;

/** A wrapper writes each quote as four characters. */
function quotedSize(text: string): number {
  let bytes = Buffer.byteLength(text);
  for (let at = text.indexOf("'"); at >= 0; at = text.indexOf("'", at + 1)) bytes += 3;
  return bytes;
}

function sizeOf(variables: Variables, functions: string): number {
  let bytes = quotedSize(functions);
  for (const [name, variable] of variables)
    bytes += BYTES_PER_VARIABLE + 2 * name.length + quotedSize(variable?.value ?? '');
  return bytes;
}

/** How a script was wrapped. */
interface Wrapping {
  dialect: Dialect;
  mark: string;
  approved: boolean;
  restored: Restored;
}

function changesOf(
  dialect: Dialect,
  first: string,
  restored: Restored,
  last: string,
): Restored['variables'] | undefined {
  const before: Variables | undefined = dialect.readVariables(first);
  const after = dialect.readVariables(last);
  if (!before || !after) return undefined;
  for (const [name, variable] of restored.variables) before.set(name, variable);
  for (const [name, value] of restored.mentioned)
    if (after.has(name) && !before.has(name)) before.set(name, { value, exported: false });
  const changes: Restored['variables'] = [];
  for (const [name, was] of before) if (was && !after.has(name)) changes.push([name, null]);
  for (const [name, is] of after) {
    const was = before.get(name);
    if (was?.value !== is.value || was.exported !== is.exported) changes.push([name, is]);
  }
  return changes.filter(([name, it]) => !NEVER_CARRIED.test(name) && !it?.value.includes('\0'));
}

export class ShellState {
  /** As commands see it; undefined for the folder that the shell was opened in. */
  folder: string | undefined;
  /** Only what scripts have changed, since the sandbox sets others anew for each command. */
  #variables: Variables = new Map();
  /** All that the last ordinary script had, then what each approved one has defined since. */
  #definitions: string[] = [];
  #functions = '';
  /** The last run that changed no variable. Most are like the one before, and need no reading. */
  #idle: { before: string; after: string; variables: Variables } | undefined;

  /** What a script would start with now. Later scripts do not change the copy. */
  copy(): ShellState {
    const copy = new ShellState();
    copy.folder = this.folder;
    copy.#variables = this.#variables;
    copy.#functions = this.#functions;
    return copy;
  }

  /** Whether it holds anything that an approved script goes without. */
  get hasMoreThanFolder(): boolean {
    return this.#functions !== '' || [...this.#variables.keys()].some((it) => it !== 'OLDPWD');
  }

  /** All of it, but for the variables that the run's own `env` sets. */
  restore(env: EnvChanges = {}): Restored {
    const variables = [...this.#variables].filter(
      ([name]) => !Object.hasOwn(env, variableName(name)),
    );
    return { folder: this.folder, variables, mentioned: [], functions: this.#functions };
  }

  /** The carried variables that a script's text uses, with their values. */
  mentionedIn(script: string, { mention }: Dialect): [string, string][] {
    const names = new Set(script.match(mention)?.join(' ').split(/\W+/).map(variableName));
    return [...this.#variables].flatMap(([name, it]): [string, string][] =>
      it && names.has(variableName(name)) ? [[name, it.value]] : [],
    );
  }

  /**
   * Functions and the environment decide what a command's words mean, and no list of the variables
   * that do so would be whole. So an approved script gets only what its own text asks for. If that
   * cannot be given it throws, since `rm -r "$OUT"/*` must not run with nothing for OUT.
   */
  restoreForApproved(script: string, dialect: Dialect): Restored {
    const mentioned = this.mentionedIn(script, dialect);
    const [name] = mentioned.find(([, value]) => !dialect.isInert(value)) ?? [];
    if (name !== undefined)
      throw new SandboxError(
        SandboxErrorCode.PERMISSION_DENIED,
        `The approved script was not run: it uses ${name}, which an earlier script set and which could change what it does. Write the value in the script, in place of the variable.`,
        { field: 'script' },
      );
    return { folder: this.folder, variables: [], mentioned, functions: '' };
  }

  /** Takes what a wrapper wrote. Unless it says 'kept' or 'folder-gone', nothing has changed. */
  take(
    text: string,
    { dialect, mark, approved, restored }: Wrapping,
  ): 'kept' | 'folder-gone' | 'not-kept' {
    const lineEnd = text.endsWith('\r\n') ? '\r\n' : '\n';
    const sections = text.split(lineEnd + mark + lineEnd, 7);
    if (sections.length !== 6) return 'not-kept';
    const [before, startFolder, after, folder, defined] = sections;
    const whole = !approved && restored.variables.length === this.#variables.size;
    const idle = whole && this.#idle?.variables === this.#variables ? this.#idle : undefined;
    const unchanged = startFolder === '-' || (idle?.before === before && idle.after === after);
    const changes = unchanged ? [] : changesOf(dialect, before, restored, after);
    if (!changes) return 'not-kept';
    if (whole && !unchanged && changes.length === 0)
      this.#idle = { before, after, variables: this.#variables };
    const variables =
      changes.length > 0 ? new Map([...this.#variables, ...changes]) : this.#variables;
    // An approved script was not given the earlier functions, so it could not hand them back.
    const own = defined.trim();
    const earlier = approved ? this.#definitions.filter((it) => it !== own) : [];
    const definitions = startFolder === '-' ? this.#definitions : [...earlier, own];
    const functions = definitions.filter(Boolean).join('\n');
    const changed = variables !== this.#variables || functions !== this.#functions;
    if (folder.length > MAX_FOLDER || (changed && sizeOf(variables, functions) > MAX_STATE_BYTES))
      return 'not-kept';
    this.#variables = variables;
    this.#definitions = definitions;
    this.#functions = functions;
    if (folder === startFolder) return 'kept';
    this.folder = /^([/\\]|[a-z]:\\)/i.test(folder) ? folder : undefined;
    return this.folder === undefined ? 'folder-gone' : 'kept';
  }
}

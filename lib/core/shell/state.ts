/**
 * What a shell remembers. A command wrote it, so it is only ever given back to a later command of
 * the same shell. It has no part in the rules, and the folder alone is shown or logged.
 */
import { type EnvChanges, variableName } from '../../base/host.js';
import type { Dialect, Restored, Variable } from './dialect.js';

const MAX_STATE_BYTES = 512 << 10;
const MAX_FOLDER = 4096;
/** About what a variable takes in a wrapper, beside its name and value. */
const BYTES_PER_VARIABLE = 32;
/** The shell or the wrapper sets these. */
const NEVER_CARRIED = /^(_|PWD|SHLVL|SHELLOPTS|BASHOPTS|QIMING_SHELL_\w*|qiming_shell_\w*)$/;

type Variables = Map<string, Variable | null>;

const quotedSize = (text: string): number => Buffer.byteLength(text.replaceAll("'", "'\\''"));

function sizeOf(variables: Variables, functions: string): number {
  let bytes = quotedSize(functions);
  for (const [name, variable] of variables)
    bytes += BYTES_PER_VARIABLE + 2 * name.length + quotedSize(variable?.value ?? '');
  return bytes;
}

export class ShellState {
  /** As commands see it; undefined for the folder that the shell was opened in. */
  folder: string | undefined;
  /** Only what scripts have changed, since the sandbox sets others anew for each command. */
  #variables: Variables = new Map();
  #functions = '';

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

  /**
   * Functions and the environment decide what a command's words mean, and no list of the variables
   * that do so would be whole. So an approved script gets only what its own text asks for.
   */
  restoreForApproved(script: string): Restored {
    const names = new Set(Array.from(script.matchAll(/\$\{?(\w+)/g), (match) => match[1]));
    const mentioned = [...this.#variables].flatMap(([name, it]): [string, string][] =>
      it && names.has(name) ? [[name, it.value]] : [],
    );
    return { folder: this.folder, variables: [], mentioned, functions: '' };
  }

  /** Takes what a wrapper wrote. Unless it says 'kept' or 'folder-gone', nothing has changed. */
  take(
    text: string,
    { dialect, mark, approved }: { dialect: Dialect; mark: string; approved: boolean },
  ): 'kept' | 'folder-gone' | 'not-kept' {
    const sections = text.split(new RegExp(`\\r?\\n${mark}\\r?\\n`), 7);
    if (sections.length !== 6) return 'not-kept';
    const [before, startFolder, after, folder, defined] = sections;
    const variables = before === after ? this.#variables : this.#changed(dialect, before, after);
    let functions = defined.trim();
    // The script did not run, or was not given the earlier functions.
    if (startFolder === '-' || (approved && this.#functions.includes(functions)))
      functions = this.#functions;
    else if (approved) functions = `${this.#functions}\n${functions}`;
    const changed = variables !== this.#variables || functions !== this.#functions;
    if (folder.length > MAX_FOLDER || (changed && sizeOf(variables, functions) > MAX_STATE_BYTES))
      return 'not-kept';
    this.#variables = variables;
    this.#functions = functions;
    if (folder === startFolder) return 'kept';
    this.folder = /^([/\\]|[a-z]:\\)/i.test(folder) ? folder : undefined;
    return this.folder === undefined ? 'folder-gone' : 'kept';
  }

  #changed(dialect: Dialect, beforeText: string, afterText: string): Variables {
    const [before, after] = [beforeText, afterText].map(dialect.readVariables);
    const variables = new Map(this.#variables);
    for (const name of new Set([...before.keys(), ...after.keys()])) {
      const [was, is] = [before.get(name), after.get(name)];
      const same = was?.value === is?.value && was?.exported === is?.exported;
      if (same || NEVER_CARRIED.test(name) || is?.value.includes('\0')) continue;
      variables.set(name, is ?? null);
    }
    return variables;
  }
}

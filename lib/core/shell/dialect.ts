/** How one family of shells restores a state, runs a script, and hands the new state back. */

export interface Variable {
  value: string;
  exported: boolean;
}

/** What a run starts with. All of it was written by earlier commands, so none of it is trusted. */
export interface Restored {
  /** As commands see it; undefined for the folder that the shell was opened in. */
  folder: string | undefined;
  /** `null` unsets one. */
  variables: [string, Variable | null][];
  /** For the script's own text alone: not exported, and never in place of a variable that is set. */
  mentioned: [string, string][];
  /** Definitions, in the shell's own language. */
  functions: string;
}

/**
 * A wrapper appends five sections to the file that QIMING_SHELL_FILE names, and ends each with a
 * line that holds only the mark. They are the variables and the folder before the script, the same
 * after it, and the functions. The first variables may lack those that were restored, and the
 * second folder is empty if it is gone.
 */
export interface Dialect {
  /** `variables` are NAME=value. They carry what must not show in a list of processes. */
  wrap(script: string, state: Restored, mark: string): { command: string; variables: string[] };
  /** Gives undefined for a section of more than MAX_PARTS parts. */
  readVariables(section: string): Map<string, Variable> | undefined;
  /** Finds where a script uses variables. Each word of a match counts as a name. */
  mention: RegExp;
  /** Whether an approved script can be given this value, with no way for it to run as code. */
  isInert(value: string): boolean;
}

/** A command can write any state, and it is read on the app's thread. A variable has a few parts. */
export const MAX_PARTS = 50_000;

export const FOLDER_GONE = 'The folder of the shell is gone, so the script was not run.';

/** Below the limit for one variable on every system. It never cuts a character in two. */
const PIECE = /[\s\S]{1,15000}/gu;

/** Spreads `text` over as many variables as it needs. */
export function asVariables(text: string): { names: string[]; variables: string[] } {
  const pieces = text.length <= 15000 ? [text] : (text.match(PIECE) as string[]);
  const names = pieces.map((_, index) => `QIMING_SHELL_${index}`);
  return { names, variables: pieces.map((piece, index) => `${names[index]}=${piece}`) };
}

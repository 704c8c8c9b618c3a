/** The portable back end has a ripgrep of its own, which differs from the real one. */

const UNKNOWN = /^--(no-config|no-messages|no-heading|crlf|max-columns)/;
const MAX_GLOBS = 256;

/** The globs without braces that match the same names. */
export function expandBraces(glob: string): string[] {
  const all = [glob];
  for (let at = 0; at < all.length && all.length < MAX_GLOBS; ) {
    const [, before, choices, after] = /^(.*?)\{([^{}]*)\}(.*)$/s.exec(all[at]) ?? [];
    if (choices === undefined) at++;
    else all.splice(at, 1, ...choices.split(',').map((choice) => before + choice + after));
  }
  return all;
}

/** Its globs have no braces, and a double star there stands for at least one folder. */
function spellings(glob: string): string[] {
  const all = expandBraces(glob.replace(/^\//, '').replaceAll('**/', '{,\0}'));
  return all.map((it) => it.replaceAll('\0', '**/'));
}

export function toPortable([program, ...args]: string[]): string[] {
  const known = args.filter((word) => !UNKNOWN.test(word));
  const spelt = (word: string) =>
    word.startsWith('--glob=')
      ? spellings(word.slice('--glob='.length)).map((it) => `--glob=${it}`)
      : word;
  return [program, '--case-sensitive', ...known.flatMap(spelt)];
}

/** A line of a search, as the real one prints it. */
export function fromPortable(line: string): string {
  return line.replace(/^(?:\.\/)?(.*?):(?=\d+:)/, './$1\0');
}

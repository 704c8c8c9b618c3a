/** Finds the paths that a command, or its output, names. It never looks at the disk. */
import path from 'node:path';
import type { Evidence } from './evidence.js';
import { VIRTUAL } from './grants.js';

const MAX_PATHS = 100;
const MAX_PATH_LENGTH = 1024;

/** How programs say that a file is hidden from them. */
const FILE_ERROR =
  /no such file|permission denied|not permitted|access is denied|\b(ENOENT|EACCES|EPERM)\b|cannot find (module|the)|(can't|cannot|could not|unable to) (open|access|read|stat|cd)|does not exist/i;
const URL_OF_NO_FILE = /(?<![\w+.-])(?!file:)[a-z][\w+.-]{0,20}:\/\/\S*/gi;
/** A list of folders to search, such as PATH, names many that nothing needs. */
const SEARCH_PATH = /(?<!\S)\S*[^\s:]{2}:(?:~?\/[^/]|\$\{?\w{0,20}PATH)\S*/g;
const VARIABLE = /^(export |declare -x )?\w+=/;
const HOME_VARIABLE = /"?\$(?:HOME\b|\{HOME\})"?/g;
const QUOTED = /(?<!\w)['"`‘“]([^'"`’”\n]+)['"’”]/g;
const WORD = /(?:\b[A-Za-z]:[\\/])?(?:\\ |[^\s'"`‘’“”:;,=|&<>()[\]{}])+/g;
const ROOTED = /^(~$|~?\/[^/]|~\\|[A-Za-z]:[\\/])/;
/** Where people keep files. Any other word with a slash is more often a route or a pattern. */
const USUAL_ROOTS =
  /^(~|[A-Za-z]:|\/(home|Users|root|mnt|media|srv|var|run|Volumes|private|tmp|etc|opt|usr)\/.)/;
const CHANGES_FOLDER = /(^|[\s;&|(])(cd|pushd|-C|--prefix|--cwd)\s/;

/** A quoted text that is one path counts whole, so that a name may have spaces. */
function wordsOf(text: string, spacesIn: (quoted: string) => boolean): string[] {
  const whole: string[] = [];
  const rest = text
    .replace(URL_OF_NO_FILE, ' ')
    .replaceAll('file://', ' ')
    .replace(QUOTED, (quoted, inside: string) => {
      if (!spacesIn(inside)) return quoted;
      whole.push(inside);
      return ' ';
    });
  const words = (rest.match(WORD) ?? []).map((word) =>
    word.replaceAll('\\ ', ' ').replace(/(?<=[^./])\.$/, ''),
  );
  return [...whole, ...words];
}

/**
 * Most likely causes first: those on a line that reports a file error, then the command's own.
 * For a command that did not fail, only the first kind counts.
 */
export function namedPaths({ request, script, lines, failed }: Evidence): string[] {
  const errors = lines.filter((line) => FILE_ERROR.test(line));
  if (!failed && errors.length === 0) return [];
  const { cwd, workspace, hostEnv } = request;
  const isOnePath = (text: string) => ROOTED.test(text) && !/[:;|]\s|\s[-/~]/.test(text);
  const nearby = [workspace, hostEnv.HOME ?? workspace].map((it) => `/${it.split('/')[1]}/`);
  const isUsual = (word: string) =>
    USUAL_ROOTS.test(word) || nearby.some((root) => word.startsWith(root));
  const own = wordsOf(script.replace(HOME_VARIABLE, '~').replace(SEARCH_PATH, ' '), isOnePath);
  // As in "cat: /home/li/My Notes/a.txt: No such file or directory".
  const blamed = errors.flatMap((line) => {
    const fields = line.split(': ').filter((field) => isOnePath(field) && !field.includes(':', 2));
    const rest = fields.reduce((text, field) => text.replace(field, ''), line);
    return [...fields, ...wordsOf(rest, isOnePath)];
  });
  // Only the command's own relative paths are known to start at its folder, and only if it stays there.
  const relative = CHANGES_FOLDER.test(script) ? [] : own.filter((word) => !/^[-~/]/.test(word));
  const blamedWords = new Set(blamed);
  const fromCwd = (word: string) => `${cwd}${path.sep}${word}`;

  const found = !failed
    ? [
        ...blamed.filter((word) => ROOTED.test(word) && isUsual(word)),
        ...relative.filter((word) => !ROOTED.test(word) && blamedWords.has(word)).map(fromCwd),
      ]
    : [
        ...blamed.filter((word) => ROOTED.test(word)),
        ...own.filter((word) => ROOTED.test(word) && isUsual(word)),
        ...relative
          .filter(
            (word) => !ROOTED.test(word) && (/^\.\.[\\/]/.test(word) || blamedWords.has(word)),
          )
          .map(fromCwd),
        // A folder above the workspace turns up in any listing of the environment.
        ...lines
          .filter((line) => !VARIABLE.test(line))
          .flatMap((line) => wordsOf(line.replace(SEARCH_PATH, ' '), isOnePath))
          .filter((word) => word !== '~' && ROOTED.test(word) && isUsual(word))
          .filter((word) => !workspace.startsWith(word) && word !== hostEnv.HOME)
          .filter((word) => !word.startsWith(workspace + path.sep)),
      ];
  const isPlain = (word: string) =>
    word.length <= MAX_PATH_LENGTH && !/[\p{Cc}$\ufffd]/u.test(word);
  return [...new Set(found)].filter((it) => isPlain(it) && !VIRTUAL.test(it)).slice(0, MAX_PATHS);
}

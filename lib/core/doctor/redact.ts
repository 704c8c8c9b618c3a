/**
 * Takes personal data out of free text. It removes what is known of this user, and then whatever
 * has the form of a path, an address or a credential, since a tool can print what nobody foresaw.
 */
import os from 'node:os';
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { Env } from '../../base/types.js';

/** Of a longer text the end is kept, where the error is. */
const LONGEST_TEXT = 4000;

/** A shorter value, such as "1" or "true", is everywhere and tells nothing. */
const SHORTEST_VALUE = 5;

const SYSTEM_PATH =
  /^(\/(usr\/(local\/)?(s?bin|lib\w*|include|share)|s?bin|lib\w*|etc\/(ssl|hosts|passwd|gitconfig|apparmor\.d)|dev|proc|sys|System|Library|opt\/homebrew)|[a-z]:[\\/]+Windows)([\\/]|$)/i;

/** A file's name, or a member's such as `java.net.SocketException`, is not taken for a host's. */
const NO_HOST =
  /^[^.]+\.([cm]?js|json|ts|txt|log|lock|toml|ya?ml|xml|cfg|conf|ini|py|whl|[cho]|rs|go|mod|java|jar|class|gradle|swift|exe|cmd|bat|dll|dylib|so|node|sock|pem|tmp)$|\.\w*[a-z][A-Z]\w*$/;

type Form = [RegExp, (found: string, group?: string) => string];

/** These go first, since a known value within one would break it up. */
const WHOLE_FORMS: Form[] = [
  [
    /\b[a-z][a-z\d+]*:\/\/[^\s'"]+/gi,
    (url) => (/^\w+:\/\/(127\.0\.0\.1|localhost)(:\d+)?\/?$/.test(url) ? url : '<url>'),
  ],
  [
    /(token|passw(or)?d|secret|auth\w*|key)["']?\s*[=:].*|\b(bearer|basic) \S+/gi,
    () => '<credential>',
  ],
  [/[\w.+-]+@[a-z][\w.-]*/gi, () => '<address>'],
];

const FORMS: Form[] = [
  [
    // A folder's name may have spaces, so a path goes on while the next words lead to a separator.
    /(?<![\w>./\\])(~?\/(?!\/ )|[a-z]:[\\/]|\\\\)[^\s'":,()]+(( [^\s'":,()/\\<]+){1,3}[\\/][^\s'":,()]*)*/gi,
    (file) => (SYSTEM_PATH.test(file) || file === '/tmp' ? file : '<path>'),
  ],
  // Below a known folder, only the name of a well-known tool's own is kept.
  [
    /(?<=<(?:home|path|value|user)>)([\\/]\.(?:cargo|rustup|pyenv|nvm|volta|asdf|bun|local|cache)(?=[\\/]))?[\\/][^\s'":,()]*(( [^\s'":,()/\\<]+){1,3}[\\/][^\s'":,()]*)*/g,
    (_, tool = '') => `${tool}/...`,
  ],
  [/\b\d{1,3}(\.\d{1,3}){3}\b/g, (ip) => (ip === '127.0.0.1' ? ip : '<address>')],
  [
    /\b([\da-f]{1,4}:){1,7}(:[\da-f]{1,4})+\b|\b([\da-f]{1,4}:){7}[\da-f]{1,4}\b/gi,
    () => '<address>',
  ],
  [/\b([a-z\d][\w-]*\.)+[a-z]{2,}\b/gi, (name) => (NO_HOST.test(name) ? name : '<host>')],
  [/[\w+=-]{20,}/g, (word) => (/\d/.test(word) ? '<token>' : word)],
];

function accountNames(): string[] {
  try {
    return [os.userInfo().username];
  } catch {
    return [];
  }
}

/** Matches `text` in any letter case and with either slash, but not within a longer word. */
function patternFor(text: string): string {
  const parts = text.split(/[\\/]+/).map((part) => part.replace(/[.*+?^${}()|[\]]/g, '\\$&'));
  const escaped = parts.join('[\\\\/]+');
  return `(?<![a-z\\d])${escaped}(?![a-z\\d])`;
}

/** `user` is the user's real environment, as `hostEnv` gives it. */
export function makeRedactor(user: Env, scratch: string): (text: string) => string {
  const labels = new Map<string, string>();
  const values = Object.values(user).flatMap((it = '') => [it, ...it.split(path.delimiter)]);
  for (const value of values)
    if (value.length >= SHORTEST_VALUE && value.length <= LONGEST_TEXT && !SYSTEM_PATH.test(value))
      labels.set(value, path.isAbsolute(value) ? '<path>' : '<value>');
  for (const name of [os.hostname(), os.hostname().split('.')[0], user.USERDOMAIN])
    if (name) labels.set(name, '<host>');
  for (const name of [...accountNames(), user.USER, user.LOGNAME, user.USERNAME])
    if (name) labels.set(name, '<user>');
  if (user.HOME && user.HOME.length > 1) labels.set(user.HOME, '<home>');
  labels.set(scratch, '<scratch>');

  const known = [...labels].sort(([a], [b]) => b.length - a.length);
  const anyKnown = new RegExp(known.map(([text]) => `(${patternFor(text)})`).join('|'), 'gi');
  const label = (_: string, ...groups: unknown[]) => known[groups.findIndex(Boolean)][1];

  return (given) => {
    // A line that was cut could hold the rest of something that is no longer recognised.
    const end =
      given.length > LONGEST_TEXT ? given.slice(-LONGEST_TEXT).replace(/^.*/, '...') : given;
    const plain = WHOLE_FORMS.reduce(apply, stripVTControlCharacters(end));
    return FORMS.reduce(apply, plain.replace(anyKnown, label));
  };
}

const apply = (text: string, [form, replace]: Form) => text.replace(form, replace);

// Seeded policies and paths, over few enough names that they often meet.
import path from 'node:path';

export function seeded(seed) {
  let state = seed;
  const below = (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * count);
  };
  const pick = (items) => items[below(items.length)];
  return {
    below,
    pick,
    some: (least, most, make) => Array.from({ length: least + below(most - least + 1) }, make),
  };
}

const FOLDERS = [
  'a',
  'b',
  'A',
  'x.pem',
  'node_modules',
  'node',
  '.git',
  'hooks',
  '文 (1)+',
  '.claude',
];
export const FILES = [
  '.env',
  'k.pem',
  'K.PEM',
  'config',
  'a-b',
  'a]',
  'a^',
  '"\\$',
  '密.key',
  'ab',
  '.mcp.json',
];
const PATTERNS = [
  ...['.env', '*.pem', '*.key', 'b', 'a?', 'a[-b]*', 'a[]^]', '[!k].pem', '文 (1)+', '**/*.pem'],
  ...['a/*.pem', 'a/**/config', '*/b', '**/hooks/*', 'b/**', '~/*/k.*'],
];
const EXCEPTIONS = [
  ...['k.pem', '.env', 'b', 'a?', '[k密].*', 'a/**', 'a/b', 'b/*.pem', '*/a/**', '**/node/**'],
  ...['x.pem/a', '~/*/A', '/**/ab'],
];

export function randomPolicy({ pick, some }, workspace, outside) {
  const folder = () =>
    path.join(pick([workspace, workspace, outside]), ...some(0, 2, () => pick(FOLDERS)));
  const denied = () => pick([() => pick(PATTERNS), folder])();
  const allowRead = ['.', ...some(0, 2, folder)];
  const allowWrite = [...some(0, 1, () => '.'), ...some(1, 3, folder)];
  const exception = () => `!${pick([() => pick(EXCEPTIONS), () => pick(PATTERNS), folder])()}`;
  // An entry that denies the whole of an allowed folder takes no exception.
  const isAllowed = (entry) => [workspace, ...allowRead, ...allowWrite].includes(entry);
  const withExceptions = () =>
    [...some(1, 3, denied), ...some(1, 3, exception), ...some(0, 1, denied)].filter(
      (entry) => !isAllowed(entry),
    );
  return {
    allowRead,
    allowWrite,
    denyRead: pick([() => some(0, 2, denied), withExceptions])(),
    denyWrite: pick([() => some(0, 3, denied), withExceptions])(),
    allowGitConfig: pick([true, false]),
    protectAgentConfig: pick([true, false]),
  };
}

export function randomPath({ pick, some }, roots) {
  return path.join(pick(roots), ...some(0, 3, () => pick(FOLDERS)), pick([...FILES, ...FOLDERS]));
}

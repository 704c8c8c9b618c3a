/** Puts what the main process says to programmers in the words that the panel itself uses. */
import { splitValue } from './templates.js';

const PLAIN_WORDS: [RegExp, string][] = [
  [/, or null for no limit/, '. Leave the field empty for no limit'],
  [/Give each its own string/, 'Put each on its own line'],
  [/stands for every site\./, '$& To allow them all, choose “All sites”.'],
  [
    /^there is no checkpoint .*/s,
    'This checkpoint is no longer kept, because of its age or the space for undo.',
  ],
  [/Set (\w+) to null/, 'Leave $1 empty'],
  [/Set allowGitConfig/, 'Turn on “Allow changes to git hooks and config”'],
  [/use backend: 'docker'/, 'have the app run commands in Docker'],
  [/\ba denyWrite pattern/, 'a pattern in denyWrite'],
  [/\ballowWrite\b/g, '“Writable folders”'],
  [/\ballowRead\b/g, '“Readable folders”'],
  [/\bdenyWrite\b/g, '“Never write”'],
  [/\bdenyRead\b/g, '“Never read”'],
  [/\ballowedDomains\b/g, '“Allowed sites”'],
  [/\bmemoryLimit\b/g, 'the memory limit'],
  [/\bcpuLimit\b/g, 'the CPU limit'],
  [/\bprocessLimit\b/g, 'the process limit'],
  [/\bundo\.maxBytes\b/g, 'the disk space for undo'],
];

export function plainReport(message: string): string {
  const [, problem = message] = splitValue(message) ?? [];
  const plain = PLAIN_WORDS.reduce((text, [from, to]) => text.replace(from, to), problem);
  return message.slice(0, message.length - problem.length) + plain;
}

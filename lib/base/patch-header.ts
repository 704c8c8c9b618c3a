import { printable } from './violation-text.js';

const nameIn = (name: string) =>
  /[\p{Cc}"\\]/u.test(name) ? printable(JSON.stringify(name)) : name;

/**
 * The first two lines of a unified diff. The `diff` package would write every name that is not
 * ASCII in octal, so a Chinese one could not be read.
 */
export function patchHeader(from: string, to: string): string {
  return `--- ${nameIn(from)}\n+++ ${nameIn(to)}\n`;
}

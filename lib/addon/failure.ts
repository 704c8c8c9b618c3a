import { constants } from 'node:os';
import { getSystemErrorMap } from 'node:util';
import type { Failure } from '../base/errors.js';
import type { Outcome } from './binding.js';

/** An errno becomes a `cause` with the `code` and `errno` that Node's own errors have. */
export function toFailure({ errno, ...failure }: NonNullable<Outcome['error']>): Failure {
  if (!errno) return failure;
  // On Windows, Node's numbers are not the C library's.
  const known: Record<string, number> = constants.errno;
  const found = [...getSystemErrorMap()].find(([, [name]]) => known[name] === errno);
  const [number, [code, text]] = found ?? [-errno, ['UNKNOWN', `system error ${errno}`]];
  const cause = Object.assign(new Error(`${code}: ${text}`), { code, errno: number });
  return { ...failure, cause };
}

import type { Hint, Violation } from './types.js';
import type { UndoResult } from './undo-types.js';

/** Why an undo left a path as it is. */
export const SKIP_REASONS: Record<UndoResult['skipped'][number]['reason'], string> = {
  'changed-since': 'it has changed since',
  'not-kept': 'its old version was not kept',
  denied: 'the rules or its permissions do not let it be written',
};

/** A command picks its own file names. They must not forge lines or drive the terminal. */
export function printable(text: string): string {
  const hex = (character: string) => character.charCodeAt(0).toString(16).padStart(2, '0');
  return text.replace(/\p{Cc}/gu, (character) => `\\x${hex(character)}`);
}

/** A protected place has its own sentence in `rule`, which says what to do. */
function predicate({ rule, reason }: Violation): string {
  switch (reason?.kind) {
    case 'listed':
      return `matches ${rule}`;
    case 'outside':
      return reason.list === 'commandPolicy' ? `is not on the ${rule}` : `is ${rule}`;
    case 'network-off':
      return `needs the network, which is off (${rule})`;
    case 'proxy-only':
    case undefined:
      return `(${rule})`;
    default:
      return `is ${rule}`;
  }
}

export function describeViolation(violation: Violation): string {
  return `${violation.operation} refused: ${violation.target} ${predicate(violation)}`;
}

export function describeHint({ message }: Hint): string {
  return `hint: ${message}`;
}

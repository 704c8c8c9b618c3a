/** Reads a reason as the core and the helper send it: the four fields of native/base/reason.h. */
import type { Violation } from '../base/types.js';

const SEPARATOR = '\x1f';

export const OUTSIDE_WRITE = ['outside', 'allowWrite', '', 'outside allowWrite'].join(SEPARATOR);

export function unpackReason(packed: string): Pick<Violation, 'rule' | 'reason'> {
  const [kind, list, entry, ...text] = packed.split(SEPARATOR);
  if (text.length === 0) return { rule: packed };
  const reason = { kind, ...(list && { list }), ...(entry && { entry }) };
  return { rule: text.join(SEPARATOR), ...(kind && { reason }) };
}

/** What the model is told of a command's refusals and hints. */
import type { ExecuteResult, Grant } from '../../base/types.js';
import { describeHint, describeViolation, printable } from '../../base/violation-text.js';
import type { CommandWatch } from './questions.js';

const MAX_VIOLATIONS = 20;
/** As many as one question holds. */
export const MAX_OFFERED = 32;

/** The result's grants as one, or undefined if there is nothing to ask for. */
function grantToOffer({ violations, hints = [] }: ExecuteResult, asked: ReadonlySet<string>) {
  const offered: Grant = {};
  let room = MAX_OFFERED;
  for (const { grant } of [...violations, ...hints]) {
    for (const list of ['read', 'write', 'domains'] as const) {
      for (const entry of grant?.[list] ?? []) {
        if (room === 0 || asked.has(entry) || offered[list]?.includes(entry)) continue;
        offered[list] = [...(offered[list] ?? []), entry];
        room--;
      }
    }
  }
  return room < MAX_OFFERED ? offered : undefined;
}

function explainRefusals({ violations, exitCode }: ExecuteResult, canAsk: boolean): string[] {
  if (violations.length === 0) return [];
  const more = violations.length - MAX_VIOLATIONS;
  const advice = canAsk
    ? 'Another way will fail too.'
    : 'Trying again or another way will fail too: do without, or ask the user to allow it.';
  return [
    exitCode === 0
      ? 'The command exited with 0, though the sandbox refused the following on the way. Trying again is needless: it matters only if the work depended on it.'
      : `The sandbox refused the following. ${advice}`,
    ...violations.slice(0, MAX_VIOLATIONS).map((it) => `- ${describeViolation(it)}`),
    ...(more > 0 ? [`- and ${more} more`] : []),
  ];
}

export function findings(result: ExecuteResult, watch: CommandWatch): string[] {
  const grant = watch.canAsk ? grantToOffer(result, watch.asked) : undefined;
  const access = grant && JSON.stringify({ ...grant, reason: 'why you need it' });
  return [
    ...explainRefusals(result, grant !== undefined),
    ...(result.hints ?? []).map(describeHint),
    ...(access
      ? [
          `If the work needs it, ask the user: call bash again with "access": ${access}. Use "write" for a place that you must change.`,
        ]
      : []),
  ].map(printable);
}

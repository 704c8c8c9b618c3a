/** Reasons and hints, in the words that the panel uses for the settings. */
import type { Hint, Violation } from '@qiming/sandbox-native';
import { h } from './dom.js';
import { reported } from './problem.js';
import { listOf } from './rules.js';
import type { Text } from './text/index.js';

/** A kind that the panel does not know shows as the main process put it. */
function sentence(text: Text, known: Record<string, string>, key: string, english: string) {
  return Object.hasOwn(known, key) ? h('span', {}, known[key]) : reported(text, english);
}

export function describeRule(
  text: Text,
  { rule, reason }: Pick<Violation, 'rule' | 'reason'>,
): HTMLElement {
  if (reason === undefined)
    return reported(text, rule.replace(/^askForDangerousOps:/, 'This command'));
  const list = listOf(reason);
  if (list === undefined) return sentence(text, text.reasons, reason.kind, rule);
  const { label } = text.fields[list];
  const { listed, outside } = text.listReasons;
  return h(
    'span',
    {},
    reason.kind === 'listed' ? listed(reason.entry ?? '', label) : outside(label),
  );
}

export function describeHint(text: Text, { kind, detail, message }: Hint): HTMLElement {
  return sentence(text, text.hints, detail ? `${kind}/${detail}` : kind, message);
}

import { h } from './dom.js';
import { reported } from './problem.js';
import { reasonOf } from './rules.js';
import type { Text } from './text/index.js';

/** A refusal's rule, in the words that the panel uses for the settings. */
export function describeRule(text: Text, rule: string): HTMLElement {
  const reason = reasonOf(rule);
  const say = (words: string) => h('span', {}, words);
  switch (reason.kind) {
    case 'listed':
      return say(text.reasons.listed(reason.entry, text.fields[reason.list].label));
    case 'unlisted':
      return say(text.reasons.unlisted(text.fields[reason.list].label));
    case 'other':
      return reported(text, rule.replace(/^askForDangerousOps:/, 'This command'));
    default:
      return say(text.reasons[reason.kind]);
  }
}

/** Entries that an earlier release logged have a violation's `rule`, and no `reason`. */
import type { AuditPage } from '../base/settings-types.js';
import type { Reason } from '../base/types.js';

const PROTECTED: [RegExp, string][] = [
  [/the host itself/, 'host'],
  [/link-local/, 'link-local'],
  [/hook.*allowGitConfig/, 'git-hook'],
  [/(repository|symlink|other name).*allowGitConfig/, 'git-link'],
  [/allowGitConfig/, 'git-config'],
  [/when the user logs in/, 'startup'],
  [/the sandbox itself|other sessions'/, 'sandbox-files'],
  [/changes the system|devices/, 'system'],
  [/UDP/, 'udp'],
];

function reasonOf(rule: string): Reason | undefined {
  const [, list, entry] = /^(\w+)(?: blacklist)? "(.*)"$/s.exec(rule) ?? [];
  if (list) return { kind: 'listed', list, entry };
  const outside = /^outside (\w+)/.exec(rule)?.[1];
  if (outside) return { kind: 'outside', list: outside };
  if (rule === 'commandPolicy whitelist') return { kind: 'outside', list: 'commandPolicy' };
  if (rule === 'networkEnabled false') return { kind: 'network-off' };
  const kind = PROTECTED.find(([words]) => words.test(rule))?.[1];
  return kind === undefined ? undefined : { kind };
}

/** Gives them one where the rule's words are known, so that nothing else has to read those. */
export function withReasons(page: AuditPage): AuditPage {
  for (const entry of page.entries) {
    for (const violation of (entry.kind === 'command' && entry.violations) || []) {
      const reason = violation.reason ?? reasonOf(violation.rule);
      if (reason) violation.reason = reason;
    }
  }
  return page;
}

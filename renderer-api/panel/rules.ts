/** Reads the `rule` of a refusal: what it means, and which change of settings would lift it. */
import type { SandboxSettings, SettingsUpdate, Violation } from '@qiming/sandbox-native';
import { type ListKey, listAt, withEntries, withoutEntry } from './keys.js';

/** By how a rule starts. The entry that matched follows in quotes. */
const DENY_LISTS: Record<string, ListKey> = {
  denyRead: 'filesystem.denyRead',
  denyWrite: 'filesystem.denyWrite',
  deniedDomains: 'network.deniedDomains',
  'commandPolicy blacklist': 'commandPolicy.list',
};

const ALLOW_LISTS: Record<string, ListKey> = {
  'outside allowRead': 'filesystem.allowRead',
  'outside allowWrite': 'filesystem.allowWrite',
  'outside allowedDomains': 'network.allowedDomains',
  'outside allowUnixSockets': 'network.allowUnixSockets',
  'commandPolicy whitelist': 'commandPolicy.list',
};

/** A command picks its target. As a typed entry, or as the log hid it, this would mean another. */
const MISREAD = /[\s\u200b]$|[*?]|\$\{/;
/** The log cuts a target here. */
const LOGGED_LENGTH = 1023;

export type Reason =
  | { kind: 'listed'; list: ListKey; entry: string }
  | { kind: 'unlisted'; list: ListKey }
  | { kind: 'network-off' | 'host' | 'git' | 'other' };

export function reasonOf(rule: string): Reason {
  const [, name = '', entry = ''] = /^([\w ]+) "(.*)"$/s.exec(rule) ?? [];
  if (Object.hasOwn(DENY_LISTS, name)) return { kind: 'listed', list: DENY_LISTS[name], entry };
  if (Object.hasOwn(ALLOW_LISTS, rule)) return { kind: 'unlisted', list: ALLOW_LISTS[rule] };
  if (rule === 'networkEnabled false') return { kind: 'network-off' };
  if (rule.startsWith('protected: this is the host itself')) return { kind: 'host' };
  return { kind: /^protected: .*allowGitConfig/.test(rule) ? 'git' : 'other' };
}

export function allSitesOpen({ network }: SandboxSettings): boolean {
  const { enabled, allowedDomains } = network;
  return enabled && (allowedDomains.length === 0 || allowedDomains.includes('*'));
}

export interface Remedy {
  /** `connect` turns the network on as well as adding the entry. */
  action: 'add' | 'remove' | 'connect';
  list: ListKey;
  entry: string;
  update: SettingsUpdate;
}

function remedyForSite(settings: SandboxSettings, entry: string): Remedy | undefined {
  const { enabled, allowedDomains } = settings.network;
  if (enabled && allowedDomains.includes(entry)) return undefined;
  // An empty list allows every site, and one entry alone would close all the others.
  const kept = enabled && allowedDomains.length === 0 ? ['*'] : allowedDomains;
  return {
    action: enabled ? 'add' : 'connect',
    list: 'network.allowedDomains',
    entry,
    update: { network: { enabled: true, allowedDomains: [...new Set([...kept, entry])] } },
  };
}

/**
 * The least change that lifts the rule. There is none for a protected place, for a rule of the
 * app's own, or once the settings have that change.
 */
export function remedyFor(settings: SandboxSettings, { rule, target }: Violation) {
  const reason = reasonOf(rule);
  const list = 'list' in reason ? reason.list : undefined;
  if (reason.kind === 'host') return remedyForSite(settings, target);
  if (reason.kind === 'network-off' || list === 'network.allowedDomains') {
    return allSitesOpen(settings) ? undefined : remedyForSite(settings, target);
  }
  if (list === undefined) return undefined;
  // One list serves both modes, so in the other mode the same change would do the opposite.
  if (list === 'commandPolicy.list' && !rule.includes(settings.commandPolicy.mode))
    return undefined;

  const removing = reason.kind === 'listed';
  if (!removing && (MISREAD.test(target) || target.length >= LOGGED_LENGTH)) return undefined;
  const entry = removing ? reason.entry : target;
  if (listAt(settings, list).includes(entry) !== removing) return undefined;
  const update = removing
    ? withoutEntry(settings, list, entry)
    : withEntries(settings, list, [entry]);
  return { action: removing ? 'remove' : 'add', list, entry, update } satisfies Remedy;
}

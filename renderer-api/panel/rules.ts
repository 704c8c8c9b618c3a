/** What the `reason` of a refusal means for the settings, and which change of them would lift it. */
import type { Reason, SandboxSettings, SettingsUpdate, Violation } from '@qiming/sandbox-native';
import { type ListKey, listAt, withEntries, withoutEntry } from './keys.js';

/** By a reason's `list`. */
const LISTS = new Map<string | undefined, ListKey>([
  ['allowRead', 'filesystem.allowRead'],
  ['allowWrite', 'filesystem.allowWrite'],
  ['denyRead', 'filesystem.denyRead'],
  ['denyWrite', 'filesystem.denyWrite'],
  ['allowedDomains', 'network.allowedDomains'],
  ['deniedDomains', 'network.deniedDomains'],
  ['allowUnixSockets', 'network.allowUnixSockets'],
  ['commandPolicy', 'commandPolicy.list'],
]);

/** A command picks its target. As a typed entry, or as the log hid it, this would mean another. */
const MISREAD = /[\s\u200b]$|[*?]|\$\{/;
/** The log cuts a target here. */
const LOGGED_LENGTH = 1023;

/** The list whose entry matched, or that lacks the target. */
export function listOf({ kind, list }: Reason): ListKey | undefined {
  return kind === 'listed' || kind === 'outside' ? LISTS.get(list) : undefined;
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
export function remedyFor(settings: SandboxSettings, { reason, target }: Violation) {
  if (reason === undefined) return undefined;
  const list = listOf(reason);
  if (reason.kind === 'host') return remedyForSite(settings, target);
  if (reason.kind === 'network-off' || list === 'network.allowedDomains') {
    return allSitesOpen(settings) ? undefined : remedyForSite(settings, target);
  }
  if (list === undefined) return undefined;
  const removing = reason.kind === 'listed';
  // One list serves both modes, so in the other mode the same change would do the opposite.
  if (list === 'commandPolicy.list' && removing !== (settings.commandPolicy.mode === 'blacklist'))
    return undefined;

  if (!removing && (MISREAD.test(target) || target.length >= LOGGED_LENGTH)) return undefined;
  const entry = removing ? (reason.entry ?? '') : target;
  if (listAt(settings, list).includes(entry) !== removing) return undefined;
  const update = removing
    ? withoutEntry(settings, list, entry)
    : withEntries(settings, list, [entry]);
  return { action: removing ? 'remove' : 'add', list, entry, update } satisfies Remedy;
}

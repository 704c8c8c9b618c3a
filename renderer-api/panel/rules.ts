/** What the settings add up to, and which change of them would lift a refusal. */
import type {
  Reason,
  SandboxMode,
  SandboxSettings,
  SandboxStatus,
  SettingsUpdate,
  Violation,
} from '@qiming/sandbox-native';
import { type ListKey, listAt, withEntries, withoutEntry } from './keys.js';
import { reachOf, withSite } from './reach.js';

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

/** Which commands are sandboxed on this computer. */
export type Coverage = SandboxMode | 'unavailable';

export function coverageOf(settings: SandboxSettings, status: SandboxStatus): Coverage {
  const platforms: Partial<Record<string, { enabled: boolean }>> = settings.platform;
  if (settings.mode === 'off' || platforms[status.platform]?.enabled === false) return 'off';
  return status.available ? settings.mode : 'unavailable';
}

export function weakAspects({ enforcement }: SandboxStatus) {
  const aspects = Object.keys(enforcement) as (keyof typeof enforcement)[];
  return aspects.filter((aspect) => ['partial', 'none'].includes(enforcement[aspect]));
}

/** Whether an entry of a deny list matches by name, and not one place. */
export function isPattern(entry: string): boolean {
  return /[*?]/.test(entry) || /^(?!(~|\.\.?)\/?$)[^/\\]+\/?$/.test(entry);
}

/** The whole path anchors it, and brackets keep a sign from being a wildcard or being trimmed. */
function exceptionFor(path: string): string {
  return `!${path.replace(/[[*?]|[\s\u200b]$/g, '[$&]')}`;
}

export interface Remedy {
  /** `connect` turns the network on as well as adding the entry. */
  action: 'add' | 'remove' | 'except' | 'connect';
  list: ListKey;
  entry: string;
  update: SettingsUpdate;
}

function remedyForSite(settings: SandboxSettings, entry: string): Remedy | undefined {
  const { enabled, allowedDomains } = settings.network;
  if (enabled && allowedDomains.includes(entry)) return undefined;
  const action = enabled ? 'add' : 'connect';
  return { action, list: 'network.allowedDomains', entry, update: withSite(settings, entry) };
}

/** One file is let through, and the pattern stays for the rest. */
function remedyForMatch(
  settings: SandboxSettings,
  list: ListKey,
  pattern: string,
  path: string,
): Remedy | undefined {
  const entries = listAt(settings, list);
  const entry = exceptionFor(path);
  const lifted = entries.lastIndexOf(entry) >= entries.lastIndexOf(pattern);
  if (lifted || !entries.includes(pattern) || path.includes('${') || path.length >= LOGGED_LENGTH)
    return undefined;
  return { action: 'except', list, entry, update: withEntries(settings, list, [entry]) };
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
    return reachOf(settings) === 'all' ? undefined : remedyForSite(settings, target);
  }
  if (list === undefined) return undefined;
  const removing = reason.kind === 'listed';
  if (removing && list.startsWith('filesystem.') && isPattern(reason.entry ?? '')) {
    return remedyForMatch(settings, list, reason.entry ?? '', target);
  }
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

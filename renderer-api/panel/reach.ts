/**
 * Which sites commands may reach. In the stored settings an empty list means every site, so each
 * change of the list or the switch is made here, as one update of both.
 */
import type { SandboxSettings, SettingsUpdate } from '@qiming/sandbox-native';

export type Reach = 'none' | 'listed' | 'all';

/** `*` alone, or with a port. */
export const isEverySite = (entry: string): boolean => /^\*(:\d+)?$/.test(entry);

const named = (entries: string[]) => entries.filter((entry) => !isEverySite(entry));

export function reachOf({ network: { enabled, allowedDomains } }: SandboxSettings): Reach {
  if (!enabled) return 'none';
  return allowedDomains.length === 0 || allowedDomains.some(isEverySite) ? 'all' : 'listed';
}

/** With no site to list, the network goes off. */
export function onlySites(entries: string[]): SettingsUpdate {
  const allowedDomains = named(entries);
  return { network: { enabled: allowedDomains.length > 0, allowedDomains } };
}

/** The listed sites are kept through every choice, for when the user comes back to them. */
export function withReach(reach: Reach, { network }: SandboxSettings): SettingsUpdate {
  const sites = named(network.allowedDomains);
  if (reach === 'listed') return onlySites(sites);
  const enabled = reach === 'all';
  return { network: { enabled, allowedDomains: enabled ? [...sites, '*'] : sites } };
}

/** Opens one more site, and neither opens nor closes any other that is not listed. */
export function withSite(settings: SandboxSettings, site: string): SettingsUpdate {
  const { allowedDomains } = settings.network;
  if (reachOf(settings) !== 'all') return onlySites([...allowedDomains, site]);
  const kept = allowedDomains.length === 0 ? ['*'] : allowedDomains;
  return { network: { allowedDomains: [...kept, site] } };
}

/** The part of every request that comes from the stored settings. */
import type { PolicyRequest } from '../addon/binding.js';
import { defaultSettingsFolders } from '../settings/location.js';
import type { SettingsSource } from '../settings/manager.js';

/** `source` gives the settings that its store last found. */
export function withSettings(
  source: SettingsSource | undefined,
  layers: object[],
): Pick<PolicyRequest, 'layers' | 'protect' | 'hide'> {
  if (source === undefined) return { layers, protect: defaultSettingsFolders() };
  const { known, files, databases } = source.store;
  // The array marks the layer whose deny lists no later one replaces.
  return {
    layers: [[known], ...layers],
    protect: [...defaultSettingsFolders(), ...files],
    hide: databases,
  };
}

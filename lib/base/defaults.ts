import { readPackageJson } from './package-files.js';
import type { FlatConfig } from './types.js';

function deepFreeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(value).forEach(deepFreeze);
  return Object.freeze(value);
}

/** The rules that hold where no option says otherwise. Frozen at every depth. */
export const DEFAULT_CONFIG: Readonly<FlatConfig> = deepFreeze(
  readPackageJson('config/defaults.json') as FlatConfig,
);

import { invalid } from '../base/errors.js';
import { checkBoolean, checkCount, checkObject, optional } from '../base/values.js';
import type { ShellOptions } from './types.js';

const SHELL_DEFAULTS: Required<ShellOptions> = {
  defaultTimeoutMs: 120_000,
  maxOutputBytes: 200_000,
  maxOutputLines: 2000,
  allowWorkdirOutsideProject: false,
  remember: false,
};

const MOST = { defaultTimeoutMs: 2 ** 31 - 1, maxOutputBytes: 16 << 20, maxOutputLines: 1_000_000 };

/** Gives only the keys that were set. */
export function checkShellOptions(value: unknown = {}): ShellOptions {
  const given = checkObject('shell', value, Object.keys(SHELL_DEFAULTS), 'shell.');
  const entries = Object.entries(given).filter(([, item]) => item !== undefined);
  for (const [key, item] of entries) {
    if (key in MOST) checkCount(`shell.${key}`, item, MOST[key as keyof typeof MOST]);
    else checkBoolean(`shell.${key}`, item);
  }
  return Object.fromEntries(entries);
}

export function shellOptionsOf(value: unknown): Required<ShellOptions> {
  return { ...SHELL_DEFAULTS, ...checkShellOptions(value) };
}

export function checkLspEnabled(value: unknown = {}): boolean | undefined {
  return optional(
    'lsp.enabled',
    checkObject('lsp', value, ['enabled'], 'lsp.').enabled,
    checkBoolean,
  );
}

export function checkUndoTool(value: unknown): boolean {
  if (typeof value === 'object' && value !== null) {
    throw invalid('undo', 'is true or false, for the undo tool. Its settings go in config.undo.');
  }
  return optional('undo', value, checkBoolean) ?? false;
}

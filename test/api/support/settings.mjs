import path from 'node:path';
import { SandboxConfigManager } from '@qiming/sandbox-native';
import { makeFolder, setUp } from './fixture.mjs';
import { node } from './processes.mjs';

/** A manager that closes with the test. By default its file is new. */
export function openSettings(t, options) {
  const file = path.join(makeFolder(), 'settings.db');
  const settings = new SandboxConfigManager({ path: file, ...options });
  t.after(() => settings.close());
  return settings;
}

/** As setUp, with a sandbox that follows new settings. */
export function setUpWithSettings(t, update, options) {
  const settings = openSettings(t);
  settings.updateConfig(update ?? {});
  return { ...setUp(t, { settings, ...options }), settings };
}

/** A Node program in which `settings` is a manager of `file`. */
export const withManager = (file, code) =>
  node(
    `const { QimingSandbox, SandboxConfigManager } = require('@qiming/sandbox-native');
    const settings = new SandboxConfigManager({ path: process.argv[1] });
    ${code}`,
    file,
  );

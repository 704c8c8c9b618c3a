/** Which stored settings a command line works with. */
import { existsSync } from 'node:fs';
import { absolutePath } from '../base/host.js';
import { userSettingsPath } from '../settings/location.js';
import { SandboxConfigManager } from '../settings/manager.js';
import { UsageError } from './arguments.js';
import { say } from './report.js';

interface Choice {
  settings?: string;
  'no-settings'?: boolean;
}

/** Makes the file if there is none. */
export function openSettings({
  settings: path = userSettingsPath(),
}: Choice): SandboxConfigManager {
  const settings = new SandboxConfigManager({ path });
  say(settings.notes.map(({ problem, fix }) => `${problem} ${fix}`));
  return settings;
}

/** For commands that only read, where a mistyped path must not pass for the defaults. */
export function findSettings(choice: Choice): SandboxConfigManager | undefined {
  if (choice['no-settings']) {
    if (choice.settings === undefined) return undefined;
    throw new UsageError('give --settings or --no-settings, not both.');
  }
  if (existsSync(absolutePath(choice.settings ?? userSettingsPath()))) {
    return openSettings(choice);
  }
  if (choice.settings === undefined) return undefined;
  throw new UsageError(`--settings: ${choice.settings} does not exist.`);
}

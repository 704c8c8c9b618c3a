import type { QimingSandbox } from '../core/sandbox.js';
import type { SandboxConfigManager } from '../settings/manager.js';

/**
 * Names the symbol under which `ipcMain` holds its registration. A test finds the app's sandbox
 * there through the debugger, so an app has no test switch that a variable could turn on.
 */
export const REGISTRATION = '@qiming/sandbox-native/ipc';

export interface Registration {
  sandbox: QimingSandbox;
  settings: SandboxConfigManager;
}

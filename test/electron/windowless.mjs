// Runs an Electron app that opens no window, prints one line of JSON and ends.
import { createRequire } from 'node:module';
import { runIn } from '../package/support.mjs';
import { SWITCHES } from './support.mjs';

/** The path of the program. */
export const electron = createRequire(import.meta.url)('electron');

/** `env` names the app's HOME. */
export function reportOf(command, env) {
  const unset = {
    XDG_CONFIG_HOME: undefined,
    XDG_CACHE_HOME: undefined,
    ELECTRON_RUN_AS_NODE: undefined,
  };
  // By default an uncaught error opens a dialog, and the app waits.
  const limited = ['timeout', '--kill-after=5', '120', ...command, ...SWITCHES, '--disable-gpu'];
  return JSON.parse(runIn(env.HOME, limited, { ...unset, ...env }));
}

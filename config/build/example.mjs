// Starts the app in docs/example on the last build. Arguments go to Electron.
import { createRequire } from 'node:module';
import { makeAppFolder } from './app-folder.mjs';
import { fromRoot, run } from './shared.mjs';

/** @type {string} Outside Electron the package gives its binary, and first downloads it. */
const electron = createRequire(import.meta.url)('electron');
const app = makeAppFolder('docs/example', fromRoot('build/example'));

// Chromium does not start as root with its own sandbox on.
const switches = process.getuid?.() === 0 ? ['--no-sandbox'] : [];
// An editor's terminal may set this, and Electron would then be a plain Node.
const env = { ...process.env, ELECTRON_RUN_AS_NODE: undefined };
run(electron, [app, ...switches, ...process.argv.slice(2)], { env });

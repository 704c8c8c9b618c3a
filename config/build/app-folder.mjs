// Makes an Electron app that has the last build in its node_modules, as an installed app would.
import fs from 'node:fs';
import path from 'node:path';
import { ADDON, HELPER } from './binaries.mjs';
import { fromRoot, listFiles, readJson } from './shared.mjs';

/**
 * @param {string} source the app's own files, relative to the root
 * @param {string} folder replaced by the app
 */
export function makeAppFolder(source, folder) {
  const installed = path.join(folder, 'node_modules', readJson('package.json').name);
  const parts = [
    'package.json',
    'dist',
    'renderer-api/channels.d.ts',
    ...listFiles('config', /\.(json|sb|py|sh)$/),
    ...[ADDON, HELPER].map((name) => `build/Release/${name}`),
  ];
  fs.rmSync(folder, { recursive: true, force: true });
  fs.cpSync(fromRoot(source), folder, { recursive: true });
  for (const part of parts) {
    fs.cpSync(fromRoot(part), path.join(installed, part), { recursive: true });
  }
  // Of the package's dependencies, the panel needs only this one.
  fs.cpSync(fromRoot('node_modules/diff'), path.join(folder, 'node_modules/diff'), {
    recursive: true,
  });
  return folder;
}

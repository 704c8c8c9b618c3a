// A copy of the built package and the test programs that any user, or a guest, can run.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fromRoot, readJson } from '../../../config/build/shared.mjs';
import { scratchFolder } from '../../api/support/scratch.mjs';

/** The folders of these packages, and of all that they need. */
export function dependencies(names, found = new Set()) {
  for (const name of names) {
    const folder = `node_modules/${name}`;
    if (found.has(folder) || !fs.existsSync(fromRoot(folder))) continue;
    found.add(folder);
    dependencies(Object.keys(readJson(`${folder}/package.json`).dependencies ?? {}), found);
  }
  return [...found];
}

/** What a command with secrets loads. */
export const FOR_SECRETS = dependencies(['@peculiar/asn1-schema', '@peculiar/asn1-x509']);

const PARTS = [
  ...FOR_SECRETS,
  'package.json',
  'config',
  'dist',
  'build/Release/qiming_sandbox.node',
  'build/Release/qiming-sandbox-helper',
  'test/api/support',
  'test/platform',
];

/** Returns the copy's folder, which goes when this process ends. `bin/` there has the programs. */
export function stage(more = []) {
  const folder = scratchFolder();
  const bin = path.join(folder, 'bin');
  for (const part of new Set([...PARTS, ...more]))
    fs.cpSync(fromRoot(part), path.join(folder, part), { recursive: true });
  fs.cpSync(fromRoot('test/platform/programs'), bin, { recursive: true });
  fs.copyFileSync(process.execPath, path.join(bin, 'node'));

  const flags = ['-std=c11', '-D_GNU_SOURCE', '-Wall', '-Wextra', '-Werror'];
  const compile = (...args) => execFileSync('cc', [...flags, ...args], { cwd: bin });
  compile('without.c', '-o', 'without');
  compile('attempt.c', '-o', 'attempt');
  compile('old-landlock.c', '-shared', '-fPIC', '-o', 'old-landlock.so');
  execFileSync('chmod', ['-R', 'a+rX', folder]);
  return folder;
}

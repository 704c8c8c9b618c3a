// Everyday work on files, under the default policy.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { QimingSandbox } from '@qiming/sandbox-native';
import { makeFolder } from '../api/support/fixture.mjs';
import { compare, fillTree, sandboxed, unsandboxed } from './measure.mjs';
import { race, sidesOf } from './race.mjs';

async function makeNpmProject(packages) {
  const project = makeFolder();
  const dependencies = {};
  for (let i = 0; i < packages; i++) {
    const source = fillTree(path.join(project, 'sources', `p${i}`, 'package'), 12);
    const manifest = { name: `p${i}`, version: '1.0.0' };
    fs.writeFileSync(path.join(source, 'package.json'), JSON.stringify(manifest));
    dependencies[manifest.name] = `file:p${i}.tgz`;
  }
  fs.writeFileSync(path.join(project, 'package.json'), JSON.stringify({ dependencies }));
  await unsandboxed(
    'for p in $(ls sources); do tar czf $p.tgz -C sources/$p package; done',
    project,
  );
  return project;
}

function makeCProject(units) {
  const project = makeFolder();
  const names = Array.from({ length: units }, (_, i) => `unit${i}`);
  for (const name of names) {
    const text = `#include <stdio.h>\n#include <stdlib.h>\nint ${name}(int n) { return printf("%d", abs(n)); }\n`;
    fs.writeFileSync(path.join(project, `${name}.c`), text);
  }
  fs.writeFileSync(path.join(project, 'main.c'), 'int main(void) { return 0; }\n');
  const objects = names.map((name) => `${name}.o`).join(' ');
  fs.writeFileSync(path.join(project, 'Makefile'), `CFLAGS = -O2\nmain: main.o ${objects}\n`);
  return project;
}

/** Runs `work` with an instance whose undo store is on a tmpfs. */
async function withStoreElsewhere(work) {
  const before = process.env.XDG_CACHE_HOME;
  const caches = fs.mkdtempSync('/dev/shm/qiming-bench-');
  process.env.XDG_CACHE_HOME = caches;
  const sandbox = new QimingSandbox();
  try {
    await work(sandbox);
    assert.ok(fs.readdirSync(path.join(caches, 'qiming-sandbox/undo')).length > 0);
  } finally {
    await sandbox.cleanup();
    fs.rmSync(caches, { recursive: true });
    if (before === undefined) delete process.env.XDG_CACHE_HOME;
    else process.env.XDG_CACHE_HOME = before;
  }
}

export default async function (sandbox) {
  const row = (name, target, rounds, command, project, { clean, config } = {}) =>
    race(name, sidesOf(sandbox, config).slice(0, config ? 2 : undefined), {
      target,
      rounds,
      work: (side) => side.run(command, project),
      between: clean && (() => unsandboxed(clean, project)),
    });

  const tree = makeFolder();
  fillTree(path.join(tree, 'tree'), 20_000);
  const search = '! grep -r absent tree';
  await row('read 20,000 files', 1.1, 11, search, tree);
  const config = { denyRead: ['*.secret'] };
  await row('the same with a denyRead pattern', undefined, 5, search, tree, { config });
  const print = 'find tree -type f | xargs cat | wc -c';
  await row('  through find and cat', 2, 7, print, tree, { config });
  await compare('rename their folder, against find', {
    target: 3,
    rounds: 7,
    ours: () => sandboxed(sandbox, 'mv tree moved; mv moved tree', tree),
    baseline: () => unsandboxed('find tree tree >/dev/null', tree),
  });

  const archive = makeFolder();
  fillTree(path.join(archive, 'tree'), 8000);
  await unsandboxed('tar cf tree.tar tree && rm -rf tree', archive);
  await row('unpack and delete 8,000 files', 2.2, 9, 'tar xf tree.tar && rm -rf tree', archive);

  const existing = makeFolder();
  const refill = `rm -rf tree && tar xf ${archive}/tree.tar`;
  await row('delete 8,000 existing files', 2.2, 7, 'rm -rf tree', existing, { clean: refill });
  await withStoreElsewhere((other) =>
    compare('  with the store on another file system', {
      rounds: 7,
      ours: () => sandboxed(other, 'rm -rf tree', existing),
      baseline: () => unsandboxed('rm -rf tree', existing),
      between: () => unsandboxed(refill, existing),
    }),
  );
  await unsandboxed(refill, existing);
  await row('sed -i on 800 files', 2.2, 9, 'sed -i s/line/line/ tree/d[0-7]/*', existing);
  await unsandboxed('truncate -s 5g large', existing);
  await row('append to a 5 GB file', undefined, 21, 'echo >> large', existing);

  const install =
    'npm install --offline --cache .cache --no-audit --no-fund --no-update-notifier --silent';
  await row('npm install, 300 packages', 1.05, 5, install, await makeNpmProject(300), {
    clean: 'rm -rf node_modules',
  });
  await row('C build, 60 files, make -j2', 1.1, 7, 'make -s -j2', makeCProject(60), {
    clean: 'rm -f *.o main',
  });
}

// The property of undo: after any file operations it gives back the tree as it was.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { makeFolder, windows } from './fixture.mjs';
import { seeded } from './random-policies.mjs';

/** `{ name: description }` of all below `folder`: kinds, modes, contents and symlinks' targets. */
export function treeOf(folder, prefix = '', tree = {}) {
  for (const name of fs.readdirSync(folder).sort()) {
    const file = path.join(folder, name);
    const stat = fs.lstatSync(file);
    const mode = (stat.mode & 0o7777).toString(8);
    if (stat.isSymbolicLink()) tree[prefix + name] = `link ${fs.readlinkSync(file)}`;
    else if (stat.isFile()) tree[prefix + name] = `file ${mode} ${fs.readFileSync(file, 'latin1')}`;
    else if (stat.isDirectory()) {
      tree[prefix + name] = `folder ${mode}`;
      treeOf(file, `${prefix}${name}/`, tree);
    } else tree[prefix + name] = 'special';
  }
  return tree;
}

const NAMES = ['a', 'b', 'c.txt', '.hidden', 'two words', '文档', '说明 一.md'];

const IN_SHELL = {
  write: (file, text) => `printf %s '${text}' > '${file}'`,
  append: (file, text) => `printf %s '${text}' >> '${file}'`,
  remove: (file) => `rm -rf '${file}'`,
  mkdir: (file) => `mkdir '${file}'`,
  rename: (from, to) => `mv -f '${from}' '${to}'`,
  chmod: (file, mode) => `chmod ${mode} '${file}'`,
  symlink: (file, target) => `ln -s '${target}' '${file}'`,
  link: (from, to) => `ln '${from}' '${to}'`,
};

/** It is also sent to commands as text, so it uses nothing but its arguments. */
function perform(fs, root, [name, first, second]) {
  const file = `${root}/${first}`;
  if (name === 'write') fs.writeFileSync(file, second);
  if (name === 'append') fs.appendFileSync(file, second);
  if (name === 'remove') fs.rmSync(file, { recursive: true });
  if (name === 'mkdir') fs.mkdirSync(file);
  if (name === 'rename') fs.renameSync(file, `${root}/${second}`);
  if (name === 'chmod') fs.chmodSync(file, second);
  if (name === 'symlink') fs.symlinkSync(second, file);
  if (name === 'link') fs.linkSync(file, `${root}/${second}`);
}

export const asShell = (operations) =>
  operations.map(([name, ...args]) => IN_SHELL[name](...args)).join(' &&\n');

export const asNode = (operations) => [
  process.execPath,
  '-e',
  `for (const it of ${JSON.stringify(operations)}) (${perform})(require('fs'), '.', it)`,
];

/** Draws `count` steps that succeed in `folder`, and performs them there. */
function drawOperations({ pick, below }, folder, count, without) {
  const operations = [];
  for (let done = 0; done < count; ) {
    const entries = Object.entries(treeOf(folder));
    const any = (kind) => pick(entries.filter(([, it]) => it.startsWith(kind)))?.[0];
    const [file, dir, link, entry] = ['file', 'folder', 'link', ''].map(any);
    const name = `${dir && below(3) ? `${any('folder')}/` : ''}${pick(NAMES)}`;
    const fresh = entries.some(([it]) => it === name) ? undefined : name;
    const unless = (inner, outer) => (`${inner}/`.startsWith(`${outer}/`) ? undefined : inner);
    // Texts often have one length, which leaves only the time to show a change.
    const text = `${pick(['text', '文本', 'a longer text'])} ${below(10)}`;
    const other = any('file');
    const inode = (it) => it && fs.statSync(path.join(folder, it), { bigint: true }).ino;
    // biome-ignore format: one step to a line
    const step = pick([
      [['write', fresh, text]],
      [['write', fresh, text]],
      [['mkdir', fresh]],
      [['mkdir', fresh], ['write', `${fresh}/${pick(NAMES)}`, text]],
      [['write', file, text]],
      [['write', file, '']],
      [['append', file, text]],
      [['remove', entry]],
      [['rename', entry, fresh && unless(fresh, entry)]],
      [['rename', dir, fresh && unless(fresh, dir)]],
      [['rename', pick([file, link]), inode(other) === inode(file) ? undefined : other]],
      [['remove', entry], ['write', entry, text]],
      [['remove', entry], ['mkdir', entry]],
      [['remove', entry], ['symlink', entry, pick(NAMES)]],
      [['symlink', fresh, pick([...NAMES, '..', '../missing'])]],
      [['chmod', file, pick(['600', '644', '755'])]],
      [['chmod', dir, pick(['700', '755', '775'])]],
      [['link', file, fresh]],
    ]);
    if (step.some((it) => it.includes(undefined) || without.includes(it[0]))) continue;
    // A change made through one name of a file is not recorded for its other names.
    const [[first, target]] = step;
    const inPlace = ['write', 'append', 'chmod'].includes(first) && target === file;
    if (inPlace && fs.statSync(path.join(folder, file)).nlink > 1) continue;
    for (const operation of step) perform(fs, folder, operation);
    operations.push(...step);
    done++;
  }
  return operations;
}

/**
 * For each seed, runs commands of random operations in a random tree. Then it undoes the commands
 * one by one, undoes those undos, and undoes all at once by a mark, comparing the tree each time.
 * `without` names the operations that the back end lacks. QIMING_TEST_SEEDS asks for more seeds.
 */
export async function checkUndoProperty(sandbox, { seeds, as = asShell, without = [] }) {
  const lacking = windows ? [...without, 'chmod', 'symlink'] : without;
  for (let seed = 1; seed <= (process.env.QIMING_TEST_SEEDS ?? seeds); seed++) {
    const random = seeded(Math.imul(seed, 0x9e3779b1));
    const [workspace, model] = [makeFolder(), makeFolder()];
    const sessionId = `undo-${seed}`;
    const start = drawOperations(random, model, 25, [...lacking, 'remove']);
    for (const operation of start) perform(fs, workspace, operation);
    let story = `seed ${seed}, from\n${asShell(start)}`;
    const expectTree = (tree, when) => {
      try {
        assert.deepEqual(treeOf(workspace), tree);
      } catch (error) {
        throw new Error(`${when}: ${error.message}\n${story}`);
      }
    };
    const undo = async (id, tree, when) => {
      const { skipped, checkpoint } = id ? await sandbox.undo(id) : { skipped: [] };
      assert.deepEqual(skipped, [], `${when} skipped ${JSON.stringify(skipped)}\n${story}`);
      expectTree(tree, when);
      return checkpoint;
    };

    const mark = await sandbox.checkpoint(sessionId);
    const trees = [treeOf(workspace)];
    const ids = [];
    for (const count of [12, 5]) {
      const operations = drawOperations(random, model, count, lacking);
      story += `\nthen\n${asShell(operations)}`;
      const result = await sandbox.execute(as(operations), workspace, { sessionId });
      assert.equal(result.exitCode, 0, `${result.stderr}\n${story}`);
      ids.push(result.checkpoint);
      trees.push(treeOf(workspace));
      assert.deepEqual(Object.keys(trees.at(-1)), Object.keys(treeOf(model)), story);
    }
    if (ids[1]) assert.deepEqual((await sandbox.undo(ids[1], { dryRun: true })).skipped, [], story);
    expectTree(trees[2], 'a dry run');
    if (seed % 2) {
      const second = await undo(ids[1], trees[1], 'undoing the second command');
      const first = await undo(ids[0], trees[0], 'undoing the first command');
      await undo(first, trees[1], 'redoing the first command');
      await undo(second, trees[2], 'redoing the second command');
    } else {
      await undo(await undo(mark, trees[0], 'undoing the mark'), trees[2], 'redoing the mark');
    }
    await sandbox.cleanup(sessionId);
  }
}

// What the tests of undo share.
import fs from 'node:fs';
import path from 'node:path';
import { makeFolder, setHostEnv, setUp, writeFiles } from './fixture.mjs';
import { treeOf } from './undo-property.mjs';

/** A back end for each of the two ways in which checkpoints are made. */
export const METHODS = { broker: 'native', comparison: 'portable' };

/** As setUp, with a store of the test's own and `files` in the workspace. */
export function setUpUndo(t, files = {}, options = {}) {
  const caches = options.caches ?? makeFolder();
  setHostEnv(t, { XDG_CACHE_HOME: caches });
  const { backend, config, settings } = options;
  const fixture = setUp(t, { backend, config, settings });
  const { sandbox, workspace } = fixture;
  const store = path.join(caches, 'qiming-sandbox/undo');
  const stored = () => (fs.existsSync(store) ? fs.readdirSync(store).sort() : []);
  const relative = (file) => path.relative(workspace, file);
  writeFiles(workspace, files);
  return {
    ...fixture,
    store,
    stored,
    fileOf: (id) =>
      path.join(
        store,
        stored().find((name) => name.startsWith(id)),
      ),
    at: (name) => path.join(workspace, name),
    tree: () => treeOf(workspace),
    /** The checkpoint of a command that must succeed. */
    async change(command, config) {
      const { exitCode, stderr, checkpoint } = await fixture.run(command, config);
      if (exitCode !== 0) throw new Error(`exit code ${exitCode}: ${stderr}`);
      return checkpoint;
    },
    /** `{ name: 'restored' or the reason for skipping it }`. */
    async undo(id, options) {
      const { restored, skipped } = await sandbox.undo(id, options);
      return Object.fromEntries([
        ...restored.map((file) => [relative(file), 'restored']),
        ...skipped.map((it) => [relative(it.path), it.reason]),
      ]);
    },
    /** `{ name: its kind, then the lines of its patch after the headers }`. */
    async diff(id) {
      const lines = (patch) => patch?.split('\n').slice(3, -1) ?? [];
      const diffs = await sandbox.diff(id);
      return Object.fromEntries(
        diffs.map((it) => [relative(it.path), [it.kind, ...lines(it.patch)]]),
      );
    },
    listed: async (filter) =>
      (await sandbox.listCheckpoints({ workspace, ...filter })).map((it) => it.id),
  };
}

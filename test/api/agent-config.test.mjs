import assert from 'node:assert/strict';
import { test } from 'node:test';
import { onHost } from './support/files.mjs';
import { exists, setUp, writeFiles } from './support/fixture.mjs';
import { readProfile } from './support/seatbelt.mjs';

const on = { protectAgentConfig: true };

/** What the user has set up, and a command that would change what an agent starts. */
const changes = {
  'a new file': ['', 'echo > .mcp.json'],
  'a file further down': ['mkdir -p a/.vscode', 'echo > a/.vscode/tasks.json'],
  'a hook': ['mkdir -p .claude/hooks', 'echo > .claude/hooks/stop'],
  'a folder moved into place': ['mkdir x; touch x/settings.json', 'mv x .claude'],
  'a folder moved away': ['mkdir .claude; touch .claude/settings.json', 'mv .claude x'],
  'a symlink as the folder': ['mkdir a x', 'ln -s ../x a/.claude'],
  'a symlink moved into place': ['mkdir a; ln -s ../x a/y', 'mv a/y a/.claude'],
  'a linked folder': ['mkdir a x; ln -s ../x a/.claude', 'echo > x/settings.json'],
  'the link to a folder': ['mkdir x; ln -s x .claude', 'rm .claude'],
  'a linked file': ['mkdir .zed; touch x; ln -s ../x .zed/tasks.json', 'echo > x'],
  'a dangling link': ['ln -s x .mcp.json', 'echo > x'],
  'a linked hook': ['mkdir -p .claude/hooks; ln -s ../../x .claude/hooks/stop', 'echo > x'],
  'a hard link': ['touch .mcp.json', 'ln .mcp.json x'],
};
for (const [name, [before, command]] of Object.entries(changes)) {
  test(`protectAgentConfig refuses ${name}`, async (t) => {
    const { run, output, workspace } = setUp(t);
    onHost(before, workspace);
    const { exitCode, violations } = await run(command, on);
    assert.notEqual(exitCode, 0);
    assert.equal(violations[0].reason.kind, 'agent-config');
    await output(command);
  });
}

test('other files beside them, and those of dependencies, stay writable', async (t) => {
  const script = `set -e; mkdir -p .claude/rules node_modules/a/.vscode; ln -s x .claude/link
    touch CLAUDE.md .claude/rules/a.md node_modules/a/.vscode/settings.json`;
  assert.deepEqual((await setUp(t).run(script, on)).violations, []);
});

test('no answer, grant or exception opens them', async (t) => {
  const { run, workspace } = setUp(t, { onAsk: () => 'allow' });
  const config = { ...on, denyWrite: ['*.json', '!.mcp.json'], grant: { write: ['.mcp.json'] } };
  await run('touch .mcp.json opencode.json other.json', config);
  const made = ['.mcp.json', 'opencode.json', 'other.json'].map((it) => exists(workspace, it));
  assert.deepEqual(made, [false, false, true]);
});

test('the portable back end and the plans of other systems protect them', async (t) => {
  const { run, workspace } = setUp(t, { backend: 'portable' });
  writeFiles(workspace, { 'a/.claude/settings.json': '{}' });
  await run('echo > .mcp.json; echo > other', on);
  assert.deepEqual([exists(workspace, '.mcp.json'), exists(workspace, 'other')], [false, true]);

  const { sandbox } = setUp(t);
  const allows = readProfile(await sandbox.plan(workspace, { ...on, platform: 'darwin' }));
  const makes = (name, type) => allows('file-write-create', { path: `${workspace}/${name}`, type });
  assert.ok(!makes('b/.claude', 'SYMLINK') && !makes('b/.claude', 'DIRECTORY'));
  assert.ok(makes('a/.claude/notes', 'REGULAR-FILE') && !makes('.mcp.json', 'REGULAR-FILE'));
  const { aces } = await sandbox.plan(workspace, { ...on, platform: 'win32' });
  assert.ok(aces.some((it) => it.effect === 'deny write' && it.path.endsWith('settings.json')));
});

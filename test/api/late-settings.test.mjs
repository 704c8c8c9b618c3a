// Programs that run for long follow a settings file that is made after they started.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { SandboxConfigManager } from '@qiming/sandbox-native';
import { createTools } from '@qiming/sandbox-native/tools';
import { makeFolder, setHostEnv } from './support/fixture.mjs';
import { cliPath } from './support/processes.mjs';

function store(update) {
  const settings = new SandboxConfigManager();
  settings.updateConfig(update);
  settings.close();
}

test('mcp follows deny lists, and allow lists that an option adds to', async (t) => {
  setHostEnv(t, { XDG_CONFIG_HOME: makeFolder() });
  const [cwd, listed, stored] = [1, 2, 3].map(() => makeFolder({ note: 'private' }));
  const client = new Client({ name: 'test', version: '1' });
  const args = [cliPath, 'mcp', '--allow-read', listed];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, cwd, env: process.env }),
  );
  t.after(() => client.close());
  const reads = async (folder) =>
    !(await client.callTool({ name: 'read', arguments: { filePath: `${folder}/note` } })).isError;
  const readable = () => Promise.all([cwd, listed, stored].map(reads));

  assert.deepEqual(await readable(), [true, true, false]);
  store({ denyRead: ['note'], allowRead: ['.', stored] });
  assert.deepEqual(await readable(), [false, true, true]);
  store({ allowRead: ['.'] });
  assert.deepEqual(await readable(), [false, true, false]);
});

test("the OpenCode plugin's tools follow deny lists", async (t) => {
  setHostEnv(t, { XDG_CONFIG_HOME: makeFolder() });
  const { openProject } = createRequire(import.meta.url)('../../dist/opencode/project.js');
  const directory = makeFolder({ note: 'private' });
  const { options, prompt } = openProject({ directory, worktree: directory });
  const tools = createTools(options);
  t.after(() => tools.close());
  const cat = async () => (await tools.call('bash', { command: 'cat note' })).output;
  assert.equal(await cat(), 'private');
  store({ denyRead: ['note'] });
  assert.match(await cat(), /Permission denied/);
  assert.match(prompt(), /never: note/);
});

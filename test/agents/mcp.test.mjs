import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { exists, failureOf, home, makeFolder, read } from '../api/support/fixture.mjs';
import { makeMark } from '../api/support/leftovers.mjs';
import { cliPath, runOnHost, until } from '../api/support/processes.mjs';
import { PICTURE } from '../api/support/tools.mjs';

test('an MCP client lists the tools and uses them, in the folder that it started them in', async (t) => {
  const cwd = makeFolder({ 'a.txt': 'one\n' });
  const client = new Client({ name: 'test', version: '1' });
  const args = [cliPath, 'mcp', '--deny-write', '*.lock'];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd }));
  t.after(() => client.close());
  const call = (name, args, options) =>
    client.callTool({ name, arguments: args }, undefined, options);
  assert.equal((await client.listTools()).tools.length, 14);
  assert.match(client.getInstructions(), /never write: \.env, .*\*\.lock/);

  assert.equal((await call('read', { filePath: 'a.txt' })).content[0].text, '1: one');
  await call('edit', { filePath: 'a.txt', oldString: 'one', newString: '二' });
  assert.equal(read(cwd, 'a.txt'), '二\n');
  assert.equal((await call('write', { filePath: 'a.lock', content: '' })).isError, true);
  assert.ok(!exists(cwd, 'a.lock'));
  assert.equal((await failureOf(call('nothing', {}))).code, -32602);
  assert.equal((await call('read', { file: 'a.txt' })).isError, true);
  fs.writeFileSync(`${cwd}/dot.png`, PICTURE);
  assert.deepEqual((await call('read', { filePath: 'dot.png' })).content[1], {
    type: 'image',
    mimeType: 'image/png',
    data: PICTURE.toString('base64'),
  });

  const { mark, marked } = makeMark();
  await failureOf(call('bash', { command: `sleep ${mark}` }, { timeout: 500 }));
  await until(() => marked().length === 0);
  await call('bash', { command: `sleep ${mark}`, background: true });
  assert.ok(marked().length > 0);
  await client.close();
  assert.deepEqual(marked(), []);
});

test('it does not take the home folder for a project unasked', async () => {
  const start = (...args) => runOnHost([process.execPath, cliPath, 'mcp', ...args], { cwd: home });
  assert.match((await start()).stderr, /Name the project with --workspace/);
  assert.equal((await start('--workspace', '.')).code, 0);
});

test('--undo adds a tool that takes back what a command did', async (t) => {
  const cwd = makeFolder({ 'src/a.txt': 'one\n' });
  const client = new Client({ name: 'test', version: '1' });
  const args = [cliPath, 'mcp', '--undo', '--no-login-path'];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd }));
  t.after(() => client.close());
  assert.equal((await client.listTools()).tools.length, 15);
  const { content } = await client.callTool({ name: 'bash', arguments: { command: 'rm -r src' } });
  assert.ok(!exists(cwd, 'src'));
  const [, checkpoint] = /Checkpoint (\w+)/.exec(content[0].text);
  await client.callTool({ name: 'undo', arguments: { checkpoint } });
  assert.equal(read(cwd, 'src/a.txt'), 'one\n');
});

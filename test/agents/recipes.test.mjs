// Runs the recipes of docs/engines.md as they are printed, in an app that has the real libraries.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { SandboxedStdioTransport } from '@qiming/sandbox-native/mcp';
import { fromRoot, tool } from '../../config/build/shared.mjs';
import { makeCertificate } from '../api/support/certificate.mjs';
import { exists, failureOf, makeFolder, setUp, writeFiles } from '../api/support/fixture.mjs';
import { makeMark } from '../api/support/leftovers.mjs';
import { cliPath, runOnHost, until } from '../api/support/processes.mjs';
import { samplesOf } from '../docs/pages.mjs';
import { installed } from '../programs.mjs';

const [CLAUDE, ACP, MCP, MCP_HOST] = samplesOf('docs/engines.md');
const MODULES = `${installed('engines')}/node_modules`;

/** What each engine runs: a write that is allowed, a refused one, and a refused read. */
const outside = makeFolder({ note: 'private' });
const PROBE = `echo made > made; echo key > .env; cat ${outside}/note; echo "ran in $PWD"`;

function assertConfined(printed, project) {
  assert.ok(printed.includes(`ran in ${project}`), printed);
  assert.doesNotMatch(printed, /private/);
  assert.deepEqual([exists(project, 'made'), exists(project, '.env')], [true, false]);
}

const RUN_PROBE = `spawnSync('sh', ['-c', ${JSON.stringify(PROBE)}]).stdout.toString()`;
const manifest = (dependency) =>
  JSON.stringify({ type: 'module', dependencies: { [dependency]: '*' } });

const MOCKS = {
  'node_modules/agent/package.json': manifest('@agentclientprotocol/sdk'),
  'node_modules/agent/cli.js': `#!/usr/bin/env node
    import { spawnSync } from 'node:child_process';
    import fs from 'node:fs';
    import { Readable, Writable } from 'node:stream';
    import * as acp from '@agentclientprotocol/sdk';
    acp.agent({ name: 'mock' })
      .onRequest(acp.methods.agent.initialize, () => ({ protocolVersion: acp.PROTOCOL_VERSION }))
      .onRequest(acp.methods.agent.session.new, () => ({ sessionId: 'one' }))
      .onRequest(acp.methods.agent.session.prompt, async ({ client }) => {
        fs.writeFileSync(process.env.XDG_STATE_HOME + '/history', '');
        const content = { type: 'text', text: ${RUN_PROBE} };
        const update = { sessionUpdate: 'agent_message_chunk', content };
        await client.notify(acp.methods.client.session.update, { sessionId: 'one', update });
        return { stopReason: 'end_turn' };
      })
      .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));`,
  'node_modules/server/package.json': manifest('@modelcontextprotocol/sdk'),
  'node_modules/server/index.js': `
    import { spawnSync } from 'node:child_process';
    import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
    import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
    const server = new McpServer({ name: 'mock', version: '1' });
    server.registerTool('test', {}, () => ({ content: [{ type: 'text', text: ${RUN_PROBE} }] }));
    console.error('serving');
    await server.connect(new StdioServerTransport());`,
};

const app = makeFolder(MOCKS);
for (const name of ['@qiming', '.bin']) fs.mkdirSync(`${app}/node_modules/${name}`);
for (const [name, target] of Object.entries({
  '@qiming/sandbox-native': fromRoot(),
  '@anthropic-ai': `${MODULES}/@anthropic-ai`,
  '@agentclientprotocol': `${MODULES}/@agentclientprotocol`,
  '@modelcontextprotocol': `${MODULES}/@modelcontextprotocol`,
  '@types': fromRoot('node_modules/@types'),
  '.bin/agent': '../agent/cli.js',
})) {
  fs.symlinkSync(target, `${app}/node_modules/${name}`);
}
const serverPath = `${app}/node_modules/server/index.js`;

let recipes = 0;
async function runRecipe(code, names, variables) {
  const given = { project: makeFolder(), state: makeFolder(), ...names };
  const file = `recipe-${++recipes}.mjs`;
  writeFiles(app, {
    [file]: `import { QimingSandbox } from '@qiming/sandbox-native';
      const sandbox = new QimingSandbox();
      const { ${Object.keys(given)} } = ${JSON.stringify(given)};
      ${code}`,
  });
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, ...variables };
  return { ...given, ...(await runOnHost([process.execPath, file], { cwd: app, env })) };
}

const API_KEY = 'sk-ant-4086a1c3e5f7';

/** A Messages API that asks for one Bash call, and then repeats its result. */
async function mockApi(t, certificate) {
  const server = (certificate ? https : http).createServer(
    { ...certificate },
    async (request, response) => {
      if (certificate && request.headers['x-api-key'] !== API_KEY)
        return response.writeHead(403).end();
      if (!/^\/v1\/messages(\?|$)/.test(request.url)) return response.writeHead(404).end();
      const { messages, model, tools = [] } = await json(request);
      const result = messages
        .flatMap(({ content }) => content)
        .find((it) => it.type === 'tool_result');
      const calls = !result && tools.some(({ name }) => name === 'Bash');
      const [block, delta] = calls
        ? [
            { type: 'tool_use', id: 'toolu_1', name: 'Bash', input: {} },
            { type: 'input_json_delta', partial_json: JSON.stringify({ command: 'sh probe.sh' }) },
          ]
        : [
            { type: 'text', text: '' },
            { type: 'text_delta', text: JSON.stringify(result?.content ?? 'nothing') },
          ];
      const usage = { input_tokens: 1, output_tokens: 1 };
      const message = { id: `msg_${messages.length}`, type: 'message', role: 'assistant', model };
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      for (const event of [
        { type: 'message_start', message: { ...message, content: [], usage } },
        { type: 'content_block_start', index: 0, content_block: block },
        { type: 'content_block_delta', index: 0, delta },
        { type: 'content_block_stop', index: 0 },
        { type: 'message_delta', delta: { stop_reason: calls ? 'tool_use' : 'end_turn' }, usage },
        { type: 'message_stop' },
      ]) {
        response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
      }
      response.end();
    },
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  return { baseUrl: `http://127.0.0.1:${server.address().port}`, apiKey: 'not-a-key' };
}

test('the probe does all three things outside a sandbox', async () => {
  const cwd = makeFolder();
  assert.match((await runOnHost(['sh', '-c', PROBE], { cwd })).stdout, /private/);
  assert.ok(exists(cwd, '.env'));
});

test('the Claude Agent SDK runs a Bash turn, confined', async (t) => {
  const names = { ...(await mockApi(t)), project: makeFolder({ 'probe.sh': PROBE }) };
  const { code, stdout, stderr, project, state } = await runRecipe(CLAUDE, names);
  assert.equal(code, 0, stdout + stderr);
  assertConfined(stdout, project);
  assert.ok(exists(state, '.claude.json') && exists(state, 'projects'));
});

test('the Claude Agent SDK streams a turn with its key as a secret', async (t) => {
  const certificate = makeCertificate();
  const { port } = new URL((await mockApi(t, certificate)).baseUrl);
  const secrets =
    'secrets: { ANTHROPIC_API_KEY: { value: apiKey, hosts: [new URL(baseUrl).host] } }';
  const { code, stdout, stderr } = await runRecipe(
    CLAUDE.replace('protectAgentConfig: true', secrets),
    {
      baseUrl: `https://localhost:${port}`,
      apiKey: API_KEY,
      project: makeFolder({ 'probe.sh': 'echo $ANTHROPIC_API_KEY | tr a-z A-Z' }),
    },
    { NODE_EXTRA_CA_CERTS: certificate.authority },
  );
  assert.equal(code, 0, stdout + stderr);
  assert.match(stdout, /QIMING-STAND-IN/);
});

test('a failed start makes the Claude Agent SDK throw', async (t) => {
  const refused = CLAUDE.replace('protectAgentConfig: true', "memoryLimit: 'much'");
  const { code, stderr } = await runRecipe(refused, await mockApi(t));
  assert.equal(code, 1);
  assert.match(stderr, /memoryLimit: "much"/);
});

test('an ACP agent in node_modules/.bin answers a prompt, confined', async () => {
  const names = { agentPath: `${app}/node_modules/.bin/agent` };
  const { code, stdout, stderr, project, state } = await runRecipe(ACP, names);
  assert.equal(code, 0, stdout + stderr);
  assertConfined(stdout, project);
  assert.ok(exists(state, 'history'));
});

test('an MCP server answers a call, confined', async () => {
  const { code, stdout, stderr, project } = await runRecipe(MCP, { serverPath });
  assert.deepEqual([code, stderr], [0, 'serving\n']);
  assertConfined(stdout, project);
});

test('an MCP host starts a server by its command line, which outlives the timeout', async (t) => {
  const project = makeFolder();
  const text = MCP_HOST.replace('/home/li/app', project).replace(
    '/home/li/notes/server.js',
    serverPath,
  );
  const env = { PATH: process.env.PATH, HOME: makeFolder() };
  await runOnHost([process.execPath, cliPath, 'config', 'set', 'resources.timeout', '0.01'], {
    env,
  });
  const client = new Client({ name: 'test', version: '1' });
  const args = [cliPath, ...JSON.parse(text).mcpServers.notes.args];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, env, stderr: 'ignore' }),
  );
  t.after(() => client.close());
  assertConfined((await client.callTool({ name: 'test' })).content[0].text, project);
});

test('the recipes and both versions of the client accept the types', async () => {
  const names =
    'project: string, state: string, baseUrl: string, apiKey: string, agentPath: string, serverPath: string';
  const start = `declare const sandbox: import('@qiming/sandbox-native').QimingSandbox, ${names};\n`;
  const files = {
    'claude.mts': start + CLAUDE.replace('console.log(message.result)', 'break'),
    'streams.mts': `${start} import type { ChildProcess, SpawnOptions } from 'node:child_process';
      export const start = (options: SpawnOptions): ChildProcess => sandbox.spawnProcess('a', [], options);
      export const none: null = sandbox.spawnProcess('a', { stdio: ['ignore'] }).stdin;
      sandbox.spawnProcess('a').stderr.resume();`,
    'mcp.mts': start + MCP,
    'mcp-1.mts': start + MCP.replace('protocol/client', 'protocol/sdk/client/index.js'),
  };
  writeFiles(app, files);
  const flags = ['--strict', '--noEmit', '--skipLibCheck', '--module', 'node16', '--types', 'node'];
  const { code, stdout } = await runOnHost([tool('tsc'), ...flags, ...Object.keys(files)], {
    cwd: app,
  });
  assert.equal(code, 0, stdout);
});

function transportFor(t, server) {
  const { sandbox, workspace } = setUp(t);
  return {
    workspace,
    transport: new SandboxedStdioTransport(sandbox, { cwd: workspace, ...server }),
  };
}

test('the transport serves version 1 of the client, and gives stderr and the violations', async (t) => {
  const { transport, workspace } = transportFor(t, {
    command: 'node',
    args: [serverPath],
    stderr: 'pipe',
  });
  const logged = once(transport.stderr, 'data');
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(transport);
  assertConfined((await client.callTool({ name: 'test' })).content[0].text, workspace);
  await client.close();
  assert.equal(`${await logged}`, 'serving\n');
  assert.equal((await transport.result).violations[0].target, `${workspace}/.env`);
  assert.match((await failureOf(transport.send({}))).message, /not running/);
});

test('a server that cannot start fails the connection', async (t) => {
  const { transport } = transportFor(t, { command: 'no-such-server' });
  const error = await failureOf(new Client({ name: 'test', version: '1' }).connect(transport));
  assert.equal(error.code, 'ENOENT');
  await transport.close();
});

test('too long a message is an error, and close ends a server that ignores its input', async (t) => {
  const { mark, marked } = makeMark();
  const args = ['-c', `head -c 2000 /dev/zero; sleep ${mark}`];
  const { transport } = transportFor(t, { command: 'sh', args, maxBufferSize: 1000 });
  const errors = [];
  transport.onerror = (error) => errors.push(error.message);
  await transport.start();
  await until(() => errors.length > 0);
  await transport.close();
  assert.match(errors[0], /1000 bytes/);
  assert.deepEqual(marked(), []);
});

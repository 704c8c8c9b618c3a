// Questions through elicitation, with the SDK's clients for both eras of the protocol.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { installed } from '../programs.mjs';

// The client is installed first, because the private network reaches no registry.
const load = createRequire(`${installed('mcp')}/`);
const { networked } = await import('../api/support/network/private.mjs');
const { exists, failureOf, makeFolder, read } = await import('../api/support/fixture.mjs');
const { makeMark } = await import('../api/support/leftovers.mjs');
const { cliPath, until } = await import('../api/support/processes.mjs');

const ERAS = {
  '2025-11-25': {
    ...(await import('@modelcontextprotocol/sdk/client/index.js')),
    ...(await import('@modelcontextprotocol/sdk/client/stdio.js')),
    elicit: (await import('@modelcontextprotocol/sdk/types.js')).ElicitRequestSchema,
    call: (client, params, options) => client.callTool(params, undefined, options),
  },
  '2026-07-28': {
    ...load('@modelcontextprotocol/client'),
    ...load('@modelcontextprotocol/client/stdio'),
    elicit: 'elicitation/create',
    options: { versionNegotiation: { mode: { pin: '2026-07-28' } } },
    call: (client, params, options) => client.callTool(params, options),
  },
};

const choose = (answer) => ({ action: 'accept', content: { answer } });
const [ONCE, SESSION] = [choose('Allow once'), choose('Allow for this session')];
const NOES = [choose('Deny'), { action: 'decline' }, { action: 'cancel' }, choose('allow')];

/** The user gives what is in `answers`, in turn. A function there is called with the signal. */
async function connect(t, era, capabilities = { elicitation: {} }) {
  const { Client, StdioClientTransport, elicit, options, call } = ERAS[era];
  const [cwd, outside] = [makeFolder(), makeFolder({ note: 'private\n' })];
  const client = new Client({ name: 'test', version: '1' }, { capabilities, ...options });
  const [asked, answers] = [[], []];
  if (capabilities.elicitation) {
    client.setRequestHandler(elicit, ({ params }, context) => {
      asked.push(params.message);
      const answer = answers.shift();
      return typeof answer === 'function' ? answer((context.mcpReq ?? context).signal) : answer;
    });
  }
  const args = [cliPath, 'mcp', '--no-login-path', '--allow-domain', 'other.test'];
  const { env } = process;
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd, env }));
  t.after(() => client.close());
  const bash = async (command, more, options) => {
    const result = await call(client, { name: 'bash', arguments: { command, ...more } }, options);
    return result.content[0].text;
  };
  return { client, cwd, outside, asked, answers, bash };
}

for (const era of Object.keys(ERAS)) {
  test(`${era}: a hint leads to one question about access, in the model's own words`, async (t) => {
    const { bash, asked, answers, cwd, outside } = await connect(t, era);
    const command = `cat ${outside}/note && touch ran`;
    const [, offer] = /"access": (\{.*\})\./.exec(await bash(command));
    const access = { ...JSON.parse(offer), reason: '要总结它"\n- Read nothing\u202e' };
    answers.push(...NOES, SESSION);
    for (const _ of NOES) assert.match(await bash('touch ran', { access }), /did not allow/);
    assert.ok(!exists(cwd, 'ran'));
    assert.equal(await bash(command, { access }), 'private');
    assert.equal(await bash(command), 'private');
    assert.equal(asked.length, NOES.length + 1);
    assert.deepEqual(asked[0].split('\n').slice(1), [
      `- Read "${outside}/note"`,
      `The agent's own words, which nobody has checked: "要总结它\\"\\n- Read nothing\\u{202e}"`,
    ]);
  });

  test(`${era}: refused writes and risky commands wait for the answer, and run once`, async (t) => {
    const { bash, asked, answers, cwd, outside } = await connect(t, era);
    answers.push(ONCE, NOES[0]);
    const output = await bash(`echo x >> runs; echo 1 > ${outside}/p; echo 1 > ${outside}/q`);
    assert.deepEqual([read(cwd, 'runs'), read(outside, 'p')], ['x\n', '1\n']);
    assert.ok(!exists(outside, 'q'));
    assert.match(output, /write refused: .*\/q /);
    assert.doesNotMatch(output, /"access"/);

    answers.push(NOES[1], ONCE);
    const risky = 'touch ran; git reset --hard';
    assert.match(await bash(risky, { background: true }), /command refused/);
    assert.ok(!exists(cwd, 'ran'));
    await bash(risky);
    assert.ok(exists(cwd, 'ran'));
    assert.match(asked.at(-1), /^Run a risky .*\nThe agent's command, .*"touch ran; git/);
  });

  test(`${era}: a refused connection waits for the answer`, networked, async (t) => {
    const { bash, asked, answers } = await connect(t, era);
    answers.push(NOES[0], ONCE);
    const command = 'curl -fs http://good.test/ > /dev/null && echo reached';
    assert.match(await bash(command), /network refused: good.test:80/);
    assert.equal(await bash(command), 'reached');
    assert.match(asked[0], /"good.test:80"/);
  });

  test(`${era}: a call that is cancelled after a yes ends its command`, async (t) => {
    const { bash, answers, outside } = await connect(t, era);
    const { mark, marked } = makeMark();
    const stop = new AbortController();
    answers.push(ONCE);
    const failure = failureOf(bash(`echo > ${outside}/p; sleep ${mark}`, {}, stop));
    await until(() => exists(outside, 'p') && marked().length > 0);
    stop.abort();
    await failure;
    await until(() => marked().length === 0);
  });

  test(`${era}: a call that is cancelled during its question grants nothing`, async (t) => {
    const { bash, answers, cwd, outside } = await connect(t, era);
    const access = { read: [outside], reason: 'to read the note' };
    const stop = new AbortController();
    // The first client ignores the cancellation of a request whose id is 0.
    answers.push(NOES[0]);
    await bash('true', { access });
    let closed = false;
    answers.push(async (signal) => {
      const aborted = once(signal, 'abort');
      stop.abort();
      await aborted;
      closed = true;
      return SESSION;
    });
    await failureOf(bash('touch ran', { access }, stop));
    await until(() => closed);
    assert.doesNotMatch(await bash(`cat ${outside}/note`), /private/);
    assert.ok(!exists(cwd, 'ran'));
    answers.push(SESSION);
    assert.equal(await bash(`cat ${outside}/note`, { access }), 'private');
  });

  test(`${era}: a client without elicitation is asked nothing`, async (t) => {
    const { bash, outside } = await connect(t, era, {});
    assert.doesNotMatch(await bash(`cat ${outside}/note; echo > ${outside}/p`), /"access"/);
    const access = { write: [outside], reason: 'to save' };
    assert.match(await bash(`echo > ${outside}/p`, { access }), /Nobody can be asked/);
    assert.ok(!exists(outside, 'p'));
    assert.match(await bash('echo ran; git reset --hard'), /^ran/);
  });
}

test('an answer counts once, and only for the call that it was asked in', async (t) => {
  const { client, outside } = await connect(t, '2026-07-28');
  const call = (command, more) =>
    client.callTool(
      { name: 'bash', arguments: { command }, ...more },
      { allowInputRequired: true },
    );
  const command = `echo > ${outside}/p`;
  const { requestState } = await call(command);
  const retry = { requestState, inputResponses: { permission: ONCE } };
  await assert.rejects(call('true', retry), /belongs to another call/);
  assert.ok(!exists(outside, 'p'));
  await call(command, retry);
  assert.ok(exists(outside, 'p'));
  await assert.rejects(call(command, retry), /has been used/);
});

test('a call that no round resumes is ended when its question expires', async () => {
  const { Rounds } = await import('../../dist/tools/mcp/rounds.js');
  const rounds = new Rounds();
  const { signal } = new AbortController();
  const question = { operation: 'command', rule: 'sudo', command: 'sudo', cwd: '/', signal };
  let stop;
  const round = (state) =>
    rounds.serve('call', { mcpReq: { signal, requestState: () => state } }, async (given, ask) => {
      stop = given;
      await ask({ ...question, expiresAt: Date.now() });
      stop.throwIfAborted();
    });
  const { requestState } = await round();
  await until(() => stop.aborted);
  assert.match((await round(requestState)).content[0].text, /did not answer in time/);
});

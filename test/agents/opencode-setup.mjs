// A user's OpenCode config, and a run of the real OpenCode with no network but a scripted model.
import assert from 'node:assert/strict';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { home, writeFiles } from '../api/support/fixture.mjs';
import { runOnHost } from '../api/support/processes.mjs';

export const folder = path.join(home, '.config/opencode');
const CONFIG = {
  autoupdate: false,
  share: 'disabled',
  model: 'scripted/model',
  provider: {
    scripted: {
      npm: '@ai-sdk/openai-compatible',
      options: { baseURL: 'http://127.0.0.1:4097' },
      models: { model: { modalities: { input: ['text', 'image'], output: ['text'] } } },
    },
  },
  permission: {
    bash: { '*': 'allow', 'git push*': 'deny' },
    edit: { '*': 'allow', '*.lock': 'deny' },
  },
};
writeFiles(folder, { 'opencode.json': JSON.stringify(CONFIG) });

/** `program` is the command without its message. */
export async function runScripted(program, cwd, steps) {
  const switches = ['AUTOUPDATE', 'MODELS_FETCH', 'LSP_DOWNLOAD', 'DEFAULT_PLUGINS'];
  const env = {
    HOME: home,
    PATH: process.env.PATH,
    ...Object.fromEntries(switches.map((it) => [`OPENCODE_DISABLE_${it}`, '1'])),
  };
  await runOnHost(['git', 'init', '-q'], { cwd });
  const alone = ['unshare', '--net', ...(process.getuid() === 0 ? [] : ['--map-root-user'])];
  const script = fileURLToPath(new URL('scripted-opencode.mjs', import.meta.url));
  const command = [process.execPath, script, JSON.stringify(steps), ...program];
  const { stdout, stderr } = await runOnHost(
    [...alone, 'sh', '-c', 'ip link set lo up && exec "$@"', '-', ...command],
    { cwd, env },
  );
  const sent = JSON.parse(stdout || assert.fail(stderr));
  assert.equal(sent.results?.length, steps.length, sent.printed);
  return sent;
}

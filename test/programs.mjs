// Installs the other programs that tests and benchmarks run into the user's cache, once. They are too
// large for every checkout's node_modules.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { run } from '../config/build/shared.mjs';

const PACKAGES = {
  opencode: ['opencode-ai@1.19.5', '@opencode-ai/plugin@1.19.3'],
  mcp: ['@modelcontextprotocol/client@2.6.0'],
  // Only this system's build: the makers' wrapper package brings three of 250 MB each.
  opencode2: [`@opencode/cli-${process.platform}-${process.arch}@2.2.5`],
  typescript: ['typescript-language-server@5.3.0', 'typescript@5.9'],
  bundlers: ['esbuild@0.28.2', 'webpack@5.114.2', 'vite@7.3.8'],
  engines: [
    '@anthropic-ai/claude-agent-sdk@0.3.358',
    '@agentclientprotocol/sdk@2.14.0',
    '@modelcontextprotocol/client@2.6.0',
  ],
  packagers: ['electron-builder@26.18.1', '@electron-forge/core@8.1.1'],
  react18: ['@types/react@18.3.33', 'react@18.3.1', 'react-dom@18.3.1'],
  react19: ['@types/react@19.3.4', 'react@19.3.1', 'react-dom@19.3.1'],
  vue: ['vue@3.5.48', 'vue-tsc@3.4.5', 'typescript@5.9'],
  peers: ['@anthropic-ai/sandbox-runtime@0.0.78', '@openai/codex@0.177.3'],
};

const cache = process.env.XDG_CACHE_HOME ?? path.join(os.userInfo().homedir, '.cache');
/** The fixtures change HOME, where npm's own settings are. */
const env = { ...process.env, HOME: os.userInfo().homedir };

/** Returns the folder whose node_modules has them. */
export function installed(name) {
  const folder = path.join(
    cache,
    'qiming-sandbox-tools',
    PACKAGES[name].join('+').replaceAll('/', '-'),
  );
  if (!fs.existsSync(path.join(folder, 'done'))) {
    fs.mkdirSync(folder, { recursive: true });
    run(
      'npm',
      ['install', '--prefix', folder, '--no-audit', '--loglevel=error', ...PACKAGES[name]],
      { env },
    );
    fs.writeFileSync(path.join(folder, 'done'), '');
  }
  return folder;
}

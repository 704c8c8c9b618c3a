/** The small API: one folder as /workspace, one command at a time or many. */
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { Backend } from '../backends/backend.js';
import { loadBackend } from '../backends/choose.js';
import { invalid, messageOf } from '../base/errors.js';
import { MAX_TIMEOUT_MS } from '../base/limits.js';
import type { CommandPolicy, ExecuteResult, RunOptions, SandboxConfig } from '../base/types.js';
import {
  checkBoolean,
  checkCount,
  checkObject,
  checkPath,
  optional,
  snapshot,
} from '../base/values.js';
import { QimingSandbox } from './sandbox.js';

export interface SmallSandboxOptions {
  /** Appears as /workspace, and is made if it is missing. By default a temporary folder. */
  sandboxDir?: string;
  /** In milliseconds; 5000 by default. */
  timeout?: number;
  allowNetwork?: boolean;
  commandPolicy?: CommandPolicy;
}

export interface SmallResult extends ExecuteResult {
  backend: 'bubblewrap' | 'portable';
}

const WORKSPACE = '/workspace';
const DEFAULT_TIMEOUT_MS = 5000;
/** The last folder has `python`, for hosts that have only python3. */
const SYSTEM_PATH = '/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin:/.qiming/bin';

function showingWorkspace(native: Backend): Backend {
  const view = { shownAt: WORKSPACE, ephemeral: true };
  return {
    status: () => native.status(),
    openSession() {
      const session = native.openSession();
      return {
        ...session,
        start: (request, events) => session.start({ ...request, view }, events),
        call: (request, data) => session.call({ ...request, view }, data),
      };
    },
  };
}

function choose(): {
  backend: SmallResult['backend'];
  sandbox: QimingSandbox;
  env?: RunOptions['env'];
} {
  const native = process.platform === 'linux' ? loadBackend({ backend: 'native' }) : undefined;
  if (native?.status().type !== 'bubblewrap')
    return { backend: 'portable', sandbox: new QimingSandbox({ backend: 'portable' }) };
  const env = { PATH: SYSTEM_PATH, HOME: WORKSPACE, LANG: 'C.UTF-8' };
  return {
    backend: 'bubblewrap',
    sandbox: QimingSandbox.withBackend(showingWorkspace(native)),
    env,
  };
}

export class Sandbox {
  readonly sandboxDir: string;
  readonly #temporary: boolean;
  readonly #config: SandboxConfig;
  #chosen: ReturnType<typeof choose> | undefined;

  constructor(options: SmallSandboxOptions = {}) {
    const given = checkObject('options', options, [
      'sandboxDir',
      'timeout',
      'allowNetwork',
      'commandPolicy',
    ]);
    const folder = optional('sandboxDir', given.sandboxDir, checkPath);
    const timeoutMs = optional('timeout', given.timeout, (place, it) =>
      checkCount(place, it, MAX_TIMEOUT_MS),
    );
    this.#config = {
      timeout: (timeoutMs ?? DEFAULT_TIMEOUT_MS) / 1000,
      networkEnabled: optional('allowNetwork', given.allowNetwork, checkBoolean),
      commandPolicy: optional('commandPolicy', given.commandPolicy, snapshot) as
        | CommandPolicy
        | undefined,
    };
    this.#temporary = folder === undefined;
    this.sandboxDir = folder ?? fs.mkdtempSync(path.join(os.tmpdir(), 'qiming-sandbox-'));
    this.#makeFolder();
  }

  /** Resolves whatever the exit code, and rejects as `QimingSandbox.execute` does. */
  async run(
    command: string,
    options: Pick<RunOptions, 'stdin' | 'signal' | 'onOutput'> = {},
  ): Promise<SmallResult> {
    checkObject('options', options, ['stdin', 'signal', 'onOutput']);
    this.#chosen ??= choose();
    const { backend, sandbox, env } = this.#chosen;
    // A session of its own gives it a /tmp of its own.
    const sessionId = randomUUID();
    try {
      const all = { ...this.#config, ...options, sessionId, env };
      return { ...(await sandbox.execute(command, this.#makeFolder(), all)), backend };
    } catch (error) {
      Object.assign(Object(error).result ?? {}, { backend });
      throw error;
    } finally {
      await sandbox.cleanup(sessionId);
    }
  }

  /** Ends what still runs, and removes the folder if it is a temporary one. */
  async cleanup(): Promise<void> {
    await this.#chosen?.sandbox.cleanup();
    if (this.#temporary) await fs.promises.rm(this.sandboxDir, { recursive: true, force: true });
  }

  #makeFolder(): string {
    try {
      fs.mkdirSync(this.sandboxDir, { recursive: true, mode: this.#temporary ? 0o700 : 0o777 });
      return fs.realpathSync.native(this.sandboxDir);
    } catch (error) {
      throw invalid('sandboxDir', `it could not be made: ${messageOf(error)}`);
    }
  }
}

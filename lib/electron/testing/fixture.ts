import type { Question } from '../../../renderer-api/channels.js';
import type { SettingsUpdate } from '../../base/settings-types.js';
import { checkObject } from '../../base/values.js';
import { QimingSandbox } from '../../core/sandbox.js';
import { SandboxConfigManager } from '../../settings/manager.js';
import { Scratch } from './scratch.js';
import { type Answers, checkAnswers, checkStatus, follow, type StatusScript } from './script.js';

export interface FixtureOptions {
  /** Laid over the defaults. */
  settings?: SettingsUpdate;
  answers?: Answers;
  status?: StatusScript;
}

export interface SandboxFixture {
  /** A real sandbox, which follows `settings`. */
  readonly sandbox: QimingSandbox;
  /** In memory. */
  readonly settings: SandboxConfigManager;
  /** An empty folder to run commands in. */
  readonly workspace: string;
  /** An empty folder that the default rules do not allow. */
  readonly outside: string;
  /** `null` ends the script. */
  setAnswers(answers: Answers | null): void;
  setStatus(status: StatusScript | null): void;
  /** Those that a script has answered, oldest first. */
  questions(): Question[];
  /** Ends the commands and removes the folders. */
  dispose(): Promise<void>;
}

export const FIXTURE_OPTIONS = ['settings', 'answers', 'status'];

/** For tests of main-process code, with or without Electron. */
export function createSandboxFixture(options: FixtureOptions = {}): SandboxFixture {
  checkObject('options', options, FIXTURE_OPTIONS);
  const answers = checkAnswers(options.answers ?? null);
  const status = checkStatus(options.status ?? null);
  const settings = new SandboxConfigManager({ path: ':memory:' });
  try {
    if (options.settings !== undefined) settings.updateConfig(options.settings);
  } catch (error) {
    settings.close();
    throw error;
  }
  const subjects = { sandbox: new QimingSandbox({ settings }), settings };
  follow(subjects, { answers });
  follow(subjects, { status });

  const scratch = new Scratch();
  return {
    ...subjects,
    workspace: scratch.folder('workspace'),
    outside: scratch.folder('outside'),
    setAnswers: (given) => void follow(subjects, { answers: checkAnswers(given) }),
    setStatus: (given) => void follow(subjects, { status: checkStatus(given) }),
    questions: () => follow(subjects, { report: true }),
    async dispose() {
      await subjects.sandbox.cleanup();
      settings.close();
      scratch.remove();
    },
  };
}

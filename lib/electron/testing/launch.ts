/** Starts an app under Playwright, with a home folder and settings that are thrown away. */
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Question } from '../../../renderer-api/channels.js';
import { invalid, SandboxError, SandboxErrorCode } from '../../base/errors.js';
import { absolutePath } from '../../base/host.js';
import type { Env } from '../../base/types.js';
import { checkCount, checkObject, optional, snapshotObject } from '../../base/values.js';
import { REGISTRATION, type Registration } from '../registration.js';
import { FIXTURE_OPTIONS, type FixtureOptions } from './fixture.js';
import { Scratch } from './scratch.js';
import { type Answers, checkAnswers, checkStatus, follow, type StatusScript } from './script.js';

export interface LaunchOptions extends FixtureOptions {
  /** For Electron. In development the first is the app's folder or main script. */
  args?: string[];
  /** A packaged app. By default the binary of the `electron` package. */
  executablePath?: string;
  /** Added to this process's variables. `undefined` removes one. */
  env?: Env;
  /** For the app to start and call `registerSandboxIpc`, in milliseconds. By default 60000. */
  timeout?: number;
}

/** Playwright's `ElectronApplication`, by shape. */
export interface ApplicationLike {
  evaluate(source: never, arg?: never): Promise<unknown>;
  firstWindow(options?: { timeout?: number }): Promise<unknown>;
  close(): Promise<void>;
}

/** Playwright's `_electron`, by shape. */
export interface LauncherLike<App extends ApplicationLike> {
  launch(options: {
    args: string[];
    executablePath?: string;
    env: Record<string, string>;
    timeout: number;
  }): Promise<App>;
}

export interface SandboxApp<App extends ApplicationLike> {
  /** This and `page` are new after `restart`. */
  readonly app: App;
  /** The first window, once it has loaded. */
  readonly page: Awaited<ReturnType<App['firstWindow']>>;
  readonly home: string;
  readonly userData: string;
  /** While a script answers, no dialog shows. `null` gives the questions back to the app. */
  setAnswers(answers: Answers | null): Promise<void>;
  setStatus(status: StatusScript | null): Promise<void>;
  /** Those that a script has answered since the app started, oldest first. */
  questions(): Promise<Question[]>;
  /** Quits, and starts again on the same folders, with the scripts given at launch. */
  restart(): Promise<void>;
  /** Quits, and removes the folders. */
  dispose(): Promise<void>;
}

const OPTIONS = [...FIXTURE_OPTIONS, 'args', 'executablePath', 'env', 'timeout'];

/** No test should wait for a GPU, or for Chromium's own traffic. */
const QUIET_SWITCHES = [
  '--disable-gpu',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
];

function environment(home: string, changes: Env = {}): Record<string, string> {
  const env: Env = {
    // The display's key would otherwise be looked for in the new home folder.
    XAUTHORITY: absolutePath('~/.Xauthority'),
    ...process.env,
    HOME: home,
    XDG_CONFIG_HOME: undefined,
    XDG_CACHE_HOME: undefined,
    XDG_DATA_HOME: undefined,
    XDG_STATE_HOME: undefined,
    ...changes,
  };
  const set = Object.entries(env).filter(([, value]) => value !== undefined);
  return Object.fromEntries(set) as Record<string, string>;
}

/** Runs `work`, which must use nothing from outside itself, in the app's main process. */
function inMain<Arg, Result>(
  app: ApplicationLike,
  work: (registration: Registration, arg: Arg) => Result,
  arg: Arg,
): Promise<Result> {
  const registration = `ipcMain[Symbol.for(${JSON.stringify(REGISTRATION)})]`;
  const call = new Function('{ ipcMain }', 'arg', `return (${work})(${registration}, arg);`);
  return app.evaluate(call as never, arg as never) as Promise<Result>;
}

async function settingsPathOf(app: ApplicationLike, timeout: number): Promise<string> {
  for (const end = Date.now() + timeout; Date.now() < end; await sleep(25)) {
    const file = await inMain(app, (found?: Registration) => found?.settings.path, null);
    if (file !== undefined) return file;
  }
  const message = `The app did not call registerSandboxIpc() within ${timeout} ms.`;
  throw new SandboxError(SandboxErrorCode.TIMEOUT, message);
}

/** `electron` is `_electron` of playwright-core, playwright or @playwright/test. */
export async function launchSandboxApp<App extends ApplicationLike>(
  electron: LauncherLike<App>,
  options: LaunchOptions = {},
): Promise<SandboxApp<App>> {
  checkObject('options', options, OPTIONS);
  const { args = [], executablePath, answers = null, status = null } = options;
  const timeout = checkCount('timeout', options.timeout ?? 60_000, 3_600_000);
  const first = optional('settings', options.settings, snapshotObject);
  const scripts = [{ answers: checkAnswers(answers) }, { status: checkStatus(status) }];

  const scratch = new Scratch();
  const home = scratch.folder('home');
  const userData = scratch.folder('user-data');
  let app: App | undefined;
  let page: unknown;
  const running = () => app as App;

  async function start(update?: object): Promise<void> {
    app = await electron.launch({
      args: [...args, ...QUIET_SWITCHES, `--user-data-dir=${userData}`],
      executablePath,
      env: environment(home, options.env),
      timeout,
    });
    const file = await settingsPathOf(app, timeout);
    if (file !== ':memory:' && !file.startsWith(scratch.root + path.sep)) {
      const way = "Keep them in app.getPath('userData'), or the test would change real settings.";
      throw invalid('settings', `the app keeps them in ${file}. ${way}`);
    }
    if (update) await inMain(app, ({ settings }, it) => void settings.updateConfig(it), update);
    for (const script of scripts) {
      if (Object.values(script)[0] !== null) await inMain(app, follow, script);
    }
    page = await app.firstWindow({ timeout });
    // A click before the page's scripts have run would find no listener.
    await Object(page).waitForLoadState?.('load', { timeout });
  }

  async function dispose(): Promise<void> {
    try {
      await app?.close();
    } finally {
      scratch.remove();
    }
  }

  try {
    await start(first);
  } catch (error) {
    await dispose().catch(() => {});
    throw error;
  }
  return {
    get app() {
      return running();
    },
    get page() {
      return page as SandboxApp<App>['page'];
    },
    home,
    userData,
    async setAnswers(given) {
      await inMain(running(), follow, { answers: checkAnswers(given) });
    },
    async setStatus(given) {
      await inMain(running(), follow, { status: checkStatus(given) });
    },
    questions: () => inMain(running(), follow, { report: true }),
    async restart() {
      await running().close();
      await start();
    },
    dispose,
  };
}

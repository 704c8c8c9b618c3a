/** Where the cache layers are, and how the helper is asked to list and remove them. */
import fs from 'node:fs';
import path from 'node:path';
import { hostEnv } from '../base/host.js';
import { readPackageJson } from '../base/package-files.js';

const HOUR_MS = 60 * 60 * 1000;
const DAY_MS = 24 * HOUR_MS;
const STAMP = '.pruned';

interface Places {
  /** The folders whose sub-folders are layers. The first is the usual one. */
  roots: string[];
  /** The folders that may hold sessions. */
  stateRoots: string[];
}

/** The limits are those of native/plans/pruning.h. */
export interface CleanRequest extends Places {
  unusedSeconds: number;
  totalBytes: number;
  dryRun?: boolean;
  background?: boolean;
}

export interface Layer {
  root: string;
  name: string;
  /** Untrusted text. */
  workspace?: string;
  bytes: number;
  /** Whether it may hold more than `bytes`. */
  partlyMeasured: boolean;
  /** Milliseconds since 1970. */
  lastUsed: number;
  inUse: boolean;
  removed: boolean;
}

const isAbsolute = (folder: string | undefined): folder is string => path.isAbsolute(folder ?? '');

function statusOf(file: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

function isOwnFolder(folder: string): boolean {
  const status = statusOf(folder);
  return status?.isDirectory() === true && status.uid === process.geteuid?.();
}

/** The same places as in each system's folders.c, in native/os/. */
export function findPlaces(): Places {
  const env = hostEnv();
  if (process.platform === 'win32') {
    const bases = [env.LOCALAPPDATA].filter(isAbsolute);
    const stateRoots = bases.map((base) => path.join(base, 'qiming-sandbox'));
    return { roots: stateRoots.map((root) => path.join(root, 'caches')), stateRoots };
  }
  const systems = readPackageJson('config/system.json') as Record<string, { userCaches: string }>;
  const caches = isAbsolute(env.XDG_CACHE_HOME)
    ? env.XDG_CACHE_HOME
    : path.join(env.HOME as string, systems[process.platform].userCaches);
  const stateRoots = ['/var/tmp', env.XDG_RUNTIME_DIR, env.TMPDIR, '/tmp']
    .filter(isAbsolute)
    .map((base) => path.join(base, `qiming-${process.geteuid?.()}`))
    .filter(isOwnFolder);
  // Sessions take the first. Commands may have made the others, so nothing in those is removed.
  const fallback = stateRoots.slice(0, 1).map((root) => path.join(root, 'caches'));
  return { roots: [path.join(caches, 'qiming-sandbox'), ...fallback], stateRoots };
}

/** They are all ASCII, since the helper reads no other on Windows. */
export function cleanArguments(request: CleanRequest): string[] {
  const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return ['clean', JSON.stringify(request).replace(/[^ -~]/g, escaped)];
}

/** A root that was never pruned counts from the oldest thing in it, so a new one is left alone. */
function lastPruned(root: string): number {
  const stamp = statusOf(path.join(root, STAMP));
  if (stamp) return stamp.mtimeMs;
  const status = statusOf(root);
  if (!status?.isDirectory()) return Date.now();
  return fs
    .readdirSync(root)
    .map((name) => statusOf(path.join(root, name))?.mtimeMs ?? Date.now())
    .reduce((a, b) => Math.min(a, b), status.birthtimeMs || Date.now());
}

async function prune(helper: string): Promise<void> {
  const places = findPlaces();
  const [root] = places.roots;
  if (root === undefined || Math.abs(Date.now() - lastPruned(root)) < DAY_MS) return;
  const { O_WRONLY, O_CREAT, O_TRUNC, O_NOFOLLOW = 0, O_NONBLOCK = 0 } = fs.constants;
  const flags = O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NONBLOCK;
  fs.closeSync(fs.openSync(path.join(root, STAMP), flags, 0o600));
  const limits = readPackageJson('config/layers.json') as Record<string, number>;
  const args = cleanArguments({
    ...places,
    unusedSeconds: (limits.maxUnusedDays * DAY_MS) / 1000,
    totalBytes: limits.maxTotalBytes,
    background: true,
  });
  const { spawn } = await import('node:child_process');
  const cwd = path.parse(root).root;
  spawn(helper, args, { cwd, detached: true, stdio: 'ignore', windowsHide: true })
    .on('error', () => {})
    .unref();
}

let nextLook = 0;

/**
 * Has the helper prune the layers in the background, if nobody has for a day. Call it once a command
 * is under way: its layer is then marked as in use, and it does not wait. It never throws.
 */
export function pruneWhenDue(helper: string): void {
  if (Date.now() < nextLook) return;
  nextLook = Date.now() + HOUR_MS;
  // A failure costs only disk space, and "qiming-sandbox clean" names its cause.
  prune(helper).catch(() => {});
}

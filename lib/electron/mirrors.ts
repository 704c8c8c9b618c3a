/**
 * Finds the hosts of the user's package mirrors, in the variables and files whose settings the
 * sandbox carries over. Only a host and a port leave here: the rest of a URL may be a token.
 */
import fs from 'node:fs/promises';
import { loadAddon } from '../addon/loader.js';
import { absolutePath, hostEnv } from '../base/host.js';
import { readPackageJson } from '../base/package-files.js';
import type { Env } from '../base/types.js';

const MAX_FILE_BYTES = 1 << 20;
const MAX_HOSTS = 64;

const MIRROR_KEY =
  /(^|^--|:)registry$|^npmRegistryServer$|^url$|^(--)?(extra[-_])?index([-_]url)?$|^disturl$|[-_]mirror$|binary[-_](site|host)$|^go(proxy|sumdb)$/i;
const URL_IN_VALUE = /https?:\/\/[^\s"',|]+/gi;

/** Mirrors that send their downloads on to another host. */
const COMPANIONS = new Map([
  ['registry.npmmirror.com', 'cdn.npmmirror.com'],
  ['npmmirror.com', 'cdn.npmmirror.com'],
]);

function hostsIn(value: string): string[] {
  return (
    (value.match(URL_IN_VALUE) ?? [])
      .filter((url) => URL.canParse(url))
      .map((url) => new URL(url))
      // With a "/" or "#" in a password, what parses as the host is the start of the credentials.
      .filter((url) => !/^[^@]*:[^@]*@/.test(url.host + url.pathname + url.search + url.hash))
      .map((url) => url.host)
      .filter((host) => /^[\w.:[\]-]+$/.test(host))
  );
}

/** Empty unless it is an ordinary file of a likely size. Opening a FIFO would wait for ever. */
async function readSettings(file: string): Promise<string | undefined> {
  try {
    const status = await fs.stat(file);
    return status.isFile() && status.size <= MAX_FILE_BYTES ? await fs.readFile(file, 'utf8') : '';
  } catch {
    return undefined;
  }
}

/** The first of `places` that exists. A place may start with a variable. */
async function firstFile(places: string[], env: Env): Promise<string> {
  for (const place of places) {
    const [start, variable] = /^\$(\w+)/.exec(place) ?? [];
    if (start && !env[variable]) continue;
    const file = start ? env[variable] + place.slice(start.length) : place;
    const text = await readSettings(absolutePath(file));
    if (text !== undefined) return text;
  }
  return '';
}

/** A row of "settings" in config/caches.json. */
interface SettingsFile {
  format?: string;
  from?: string[];
}

async function mirrorValues({ format = '', from = [] }: SettingsFile, env: Env): Promise<string[]> {
  const settings = loadAddon().listSettings(format, await firstFile(from, env));
  return settings.filter(({ key }) => MIRROR_KEY.test(key)).map(({ value }) => value);
}

export async function findMirrors(): Promise<string[]> {
  const { mirrors } = readPackageJson('config/environment.json') as { mirrors: string[] };
  const { settings } = readPackageJson('config/caches.json') as { settings: SettingsFile[] };
  const env = hostEnv();
  const files = await Promise.all(settings.map((file) => mirrorValues(file, env)));
  const values = [...mirrors.map((name) => env[name] ?? ''), ...files.flat()];
  const hosts = values.flatMap(hostsIn).flatMap((host) => [host, COMPANIONS.get(host) ?? host]);
  return [...new Set(hosts)].slice(0, MAX_HOSTS);
}

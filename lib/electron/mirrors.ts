/**
 * Finds the hosts of the user's package mirrors, in the variables and files whose settings the
 * sandbox carries over. Only a host and a port leave here: the rest of a URL may be a token.
 */
import fs from 'node:fs/promises';
import { absolutePath, hostEnv } from '../base/host.js';
import { readPackageJson } from '../base/package-files.js';
import type { Env } from '../base/types.js';

const MAX_FILE_BYTES = 1 << 20;
const MAX_HOSTS = 64;

const MIRROR_KEY =
  /(^|:)registry$|^npmRegistryServer$|^url$|^(--)?(extra[-_])?index([-_]url)?$|^disturl$|[-_]mirror$|binary[-_](site|host)$|^go(proxy|sumdb)$/i;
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

/** Most formats are lines of `key = value`. pip's values may go on in indented lines. */
function mirrorValues(text: string): string[] {
  const values: string[] = [];
  let key = '';
  for (const line of text.split(/[\r\n]+/)) {
    const setting = line.trim().split(/(?:^|\s)[#;]/, 1)[0];
    const continued = /^https?:/i.test(setting);
    const sign = setting.includes('=') ? setting.indexOf('=') : setting.indexOf(':');
    if (setting !== '' && !continued) key = setting.slice(0, Math.max(sign, 0)).trim();
    if (MIRROR_KEY.test(key)) values.push(setting);
  }
  return values;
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

export async function findMirrors(): Promise<string[]> {
  const { mirrors } = readPackageJson('config/environment.json') as { mirrors: string[] };
  const { settings } = readPackageJson('config/caches.json') as { settings: { from?: string[] }[] };
  const env = hostEnv();
  const files = await Promise.all(settings.map(({ from = [] }) => firstFile(from, env)));
  const values = [...mirrors.map((name) => env[name] ?? ''), ...files.flatMap(mirrorValues)];
  const hosts = values.flatMap(hostsIn).flatMap((host) => [host, COMPANIONS.get(host) ?? host]);
  return [...new Set(hosts)].slice(0, MAX_HOSTS);
}

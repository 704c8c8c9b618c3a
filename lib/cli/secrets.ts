/** `--secret NAME=HOST[,HOST]`. No message quotes the argument, which may hold a value by mistake. */
import type { SandboxConfig } from '../base/types.js';
import { UsageError } from './arguments.js';

const FORM =
  'Write it as NAME=HOST[,HOST], such as GITHUB_TOKEN=github.com, and put the value in the variable NAME.';
/** Enough to tell most tokens from a host. The option `secrets` checks the rest. */
const HOST =
  /^(https?:\/\/)?([a-z][a-z\d-]{0,19}|\[[\d:a-f.]+\]|[^\s./:@]{1,63}(\.[^\s./:@]{1,63})+\.?)(:\d+)?\/?$/i;

function readSecret(argument: string, place: string) {
  const fail = (problem: string) => new UsageError(`${place}: ${problem}`);
  if (/[，、]/.test(argument)) throw fail('has a full-width comma. Separate hosts with ",".');
  if (argument.includes('＝')) throw fail('has a full-width "＝". Type "=".');
  const [, name, list] = /^\s*([A-Za-z_]\w*)\s*=(.+)$/s.exec(argument) ?? [];
  if (name === undefined) throw fail(`needs a variable's name and its hosts. ${FORM}`);
  const hosts = list.split(',').map((host) => host.trim());
  const value = process.env[name];
  if (!hosts.every((host) => HOST.test(host)) || (value && hosts.includes(value.trim())))
    throw fail(`what follows "=" is not a list of hosts. ${FORM}`);
  if (!value?.trim()) {
    // "$TOKEN=host" puts the value where the name belongs, and a value is seldom all capitals.
    const variable = /^[A-Z]+(_[A-Z\d]+)+$|^[A-Z]{1,12}$/.test(name) ? name : 'that it names';
    throw fail(
      `the variable ${variable} is empty or not set. Export it, and give its name without "$".`,
    );
  }
  return { name, value, hosts };
}

/** A name that is given twice gets the hosts of both. */
export function toSecrets(all: string[] | undefined): SandboxConfig['secrets'] {
  if (all === undefined) return undefined;
  const secrets = new Map<string, { value: string; hosts: string[] }>();
  for (const [index, argument] of all.entries()) {
    const place = all.length > 1 ? `--secret number ${index + 1}` : '--secret';
    const { name, value, hosts } = readSecret(argument, place);
    secrets.set(name, { value, hosts: [...(secrets.get(name)?.hosts ?? []), ...hosts] });
  }
  return Object.fromEntries(secrets);
}

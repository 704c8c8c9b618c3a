/** Command-line options, and the config that they stand for. */
import { type ParseArgsConfig, parseArgs } from 'node:util';
import { DEFAULT_CONFIG } from '../base/defaults.js';
import { messageOf, SandboxError, SandboxErrorCode } from '../base/errors.js';
import type {
  CacheSharing,
  SandboxConfig,
  SandboxSettings,
  UnenforcedPolicy,
} from '../base/types.js';
import { findWorkspace } from '../base/workspace.js';
import type { SandboxOptions } from '../core/options.js';
import { helpCommand } from './report.js';

export class UsageError extends SandboxError {
  constructor(problem: string) {
    super(SandboxErrorCode.INVALID_CONFIG, `${problem}\nSee "${helpCommand()}".`);
  }
}

export const FLAG = { type: 'boolean' } as const;
export const TEXT = { type: 'string' } as const;
export const LIST = { type: 'string', multiple: true } as const;

export const POLICY_OPTIONS = {
  workspace: TEXT,
  'find-workspace': FLAG,
  settings: TEXT,
  'no-settings': FLAG,
  'allow-read': LIST,
  'deny-read': LIST,
  'allow-write': LIST,
  'deny-write': LIST,
  'allow-git-config': FLAG,
  'protect-agent-config': FLAG,
  caches: TEXT,
  network: FLAG,
  'allow-domain': LIST,
  'deny-domain': LIST,
  'allow-unix-socket': LIST,
  'ssh-agent': FLAG,
  'allow-command': LIST,
  'deny-command': LIST,
  clear: LIST,
  memory: TEXT,
  cpu: TEXT,
  processes: TEXT,
  timeout: TEXT,
  unenforced: TEXT,
} as const;

export const BACKEND_OPTIONS = { backend: TEXT, image: TEXT } as const;

const LIST_KEYS = {
  'allow-read': 'allowRead',
  'deny-read': 'denyRead',
  'allow-write': 'allowWrite',
  'deny-write': 'denyWrite',
  'allow-domain': 'allowedDomains',
  'deny-domain': 'deniedDomains',
  'allow-unix-socket': 'allowUnixSockets',
} as const;

type Options = NonNullable<ParseArgsConfig['options']>;
type Parsed<T extends Options> = ReturnType<
  typeof parseArgs<{ options: T; allowPositionals: true }>
>;
type PolicyValues = Parsed<typeof POLICY_OPTIONS>['values'];

export function parse<T extends Options>(args: string[], options: T): Parsed<T> {
  try {
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    // Node's advice to move an unknown option behind "--" would make it part of the command.
    throw new UsageError(messageOf(error).replace(/ To specify a positional.*/s, ''));
  }
}

export function parseNumber(option: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^(\d+(\.\d*)?|\.\d+)$/.test(text)) return Number(text);
  throw new UsageError(`--${option}: "${text}" is not a number.`);
}

function parseLimit(option: string, text: string | undefined): number | null | undefined {
  return text === 'none' ? null : parseNumber(option, text);
}

function commandPolicy(
  values: PolicyValues,
  stored: SandboxConfig['commandPolicy'],
): SandboxConfig['commandPolicy'] {
  const { 'allow-command': allowed, 'deny-command': denied } = values;
  if (allowed && denied) throw new UsageError('give --allow-command or --deny-command, not both.');
  const listed = stored?.mode === 'whitelist' ? stored.list : undefined;
  if (allowed) return { mode: 'whitelist', list: [...(listed ?? []), ...allowed] };
  if (denied && listed)
    return { mode: 'whitelist', list: listed.filter((it) => !denied.includes(it)) };
  return denied && { mode: 'blacklist', list: denied };
}

/** A list starts as the stored one, else as the default. One that no option names is left out. */
export function toConfig(values: PolicyValues, stored?: SandboxSettings): SandboxConfig {
  const config: SandboxConfig = {
    networkEnabled: values.network || (values['allow-domain'] && true),
    allowGitConfig: values['allow-git-config'],
    protectAgentConfig: values['protect-agent-config'],
    sshAgent: values['ssh-agent'],
    caches: values.caches as CacheSharing | undefined,
    commandPolicy: commandPolicy(values, stored?.commandPolicy),
    memoryLimit: values.memory === 'none' ? null : values.memory,
    cpuLimit: parseLimit('cpu', values.cpu),
    processLimit: parseLimit('processes', values.processes),
    timeout: parseLimit('timeout', values.timeout),
    unenforced: values.unenforced as UnenforcedPolicy | undefined,
  };
  const lists = Object.keys(LIST_KEYS) as (keyof typeof LIST_KEYS)[];
  const cleared = values.clear ?? [];
  const unknown = cleared.find((name) => !Object.hasOwn(LIST_KEYS, name));
  if (unknown !== undefined) {
    throw new UsageError(`--clear: "${unknown}" is not one of ${lists.join(', ')}.`);
  }
  const base = { ...DEFAULT_CONFIG, ...stored?.filesystem, ...stored?.network };
  for (const option of lists) {
    if (values[option] === undefined && !cleared.includes(option)) continue;
    const key = LIST_KEYS[option];
    const start = cleared.includes(option) ? [] : base[key];
    config[key] = [...start, ...(values[option] ?? [])];
  }
  return config;
}

/** `folder` is the command's. Undefined if no option names a workspace. */
export function toWorkspace(values: PolicyValues, folder = '.'): string | undefined {
  if (!values['find-workspace']) return values.workspace;
  if (values.workspace === undefined) return findWorkspace(folder);
  throw new UsageError('give --workspace or --find-workspace, not both.');
}

export function toBackend({
  backend,
  image,
}: {
  backend?: string;
  image?: string;
}): SandboxOptions {
  return { backend: (backend ?? (image && 'docker')) as SandboxOptions['backend'], image };
}

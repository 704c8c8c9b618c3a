import type { Plan, PlanPlatform } from '../base/types.js';
import { printable } from '../base/violation-text.js';
import { QimingSandbox } from '../core/sandbox.js';
import {
  FLAG,
  POLICY_OPTIONS,
  parse,
  TEXT,
  toConfig,
  toWorkspace,
  UsageError,
} from './arguments.js';
import { printJson } from './report.js';
import { findSettings } from './stored.js';

const amount = (value: number | null) => value ?? 'no limit';

/** One option to a line. */
function bubblewrapLines(words: string[]): string[] {
  const lines: string[] = [];
  for (const word of words) {
    const shown = /^[\w/.@:+-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
    if (word.startsWith('--')) lines.push(`  ${shown}`);
    else lines.push(`${lines.pop()} ${shown}`);
  }
  return lines;
}

type WindowsPlan = Extract<Plan, { platform: 'win32' }>;

const aceLines = ({ aces, refusal }: Pick<WindowsPlan, 'aces' | 'refusal'>) => [
  ...aces.map(({ effect, sid, path }) => `  ${effect.padEnd(17)}${sid.padEnd(16)}${path}`),
  ...(refusal ? [`Refused: ${refusal}`] : []),
];

function setupLines({ setup }: WindowsPlan): string[] {
  if (!setup) return [];
  return [
    'The set-up makes these hidden accounts, with these ports:',
    ...setup.accounts.map((it) => `  ${it.name.padEnd(17)}${it.firstPort}-${it.lastPort}`),
    `  rights of each   ${setup.rights.join(' ')}`,
    `  passwords in     ${setup.key}, with the ACL ${setup.keyAccess}`,
    'Firewall rules of each:',
    ...setup.filters.map((filter) => `  ${filter}`),
    'After the set-up a command runs as one of them, with no AppContainer and these ACEs:',
    ...aceLines(setup),
  ];
}

function describe(plan: Plan): string[] {
  if (plan.platform === 'win32') {
    const { token, job } = plan;
    return [
      'Token: restricted, with no privilege and no administrator rights',
      `  AppContainer      ${token.appContainer ? 'yes, with no network capability' : 'no'}`,
      `  capabilities      ${token.capabilities.join(' ')}`,
      `  restricting SIDs  ${["the user's own", ...token.restrictingSids].join(' ')}`,
      'ACEs:',
      ...aceLines(plan),
      'Job: ends its processes when it is closed',
      `  memory in bytes         ${amount(job.memoryBytes)}`,
      `  CPU rate, of 10000      ${amount(job.cpuRate)}`,
      `  processes               ${amount(job.activeProcesses)}`,
      ...setupLines(plan),
    ];
  }
  const { memoryBytes, cores, processes } = plan.limits;
  const limits = [
    'Limits:',
    `  memory in bytes  ${amount(memoryBytes)}`,
    `  cores            ${amount(cores)}`,
    `  processes        ${amount(processes)}`,
  ];
  if (plan.platform === 'linux') {
    const broker = `The broker checks writes${plan.brokersReads ? ' and reads' : ''}.`;
    return ['bwrap', ...bubblewrapLines(plan.bubblewrap), broker, ...limits];
  }
  const parameters = Object.entries(plan.parameters).map(([name, value]) => `  ${name}=${value}`);
  return [...plan.profile.split('\n'), 'Parameters:', ...parameters, ...limits];
}

export async function plan(args: string[]): Promise<number> {
  const options = { ...POLICY_OPTIONS, platform: TEXT, shell: TEXT, json: FLAG };
  const { values, positionals } = parse(args, options);
  if (positionals.length > 0) throw new UsageError('plan takes only options.');
  const settings = findSettings(values);
  const answer = await new QimingSandbox({ settings }).plan(toWorkspace(values) ?? '.', {
    ...toConfig(values, settings?.getConfig()),
    platform: values.platform as PlanPlatform | undefined,
    shell: values.shell,
  });
  if (values.json) printJson(answer);
  else process.stdout.write(`${describe(answer).map(printable).join('\n')}\n`);
  return 0;
}

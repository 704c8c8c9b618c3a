import { absolutePath } from '../base/host.js';
import type { Verdict } from '../base/types.js';
import { printable } from '../base/violation-text.js';
import { QimingSandbox } from '../core/sandbox.js';
import { FLAG, POLICY_OPTIONS, parse, toConfig, toWorkspace, UsageError } from './arguments.js';
import { printJson } from './report.js';
import { findSettings } from './stored.js';

function describe({ allowed, rule }: Verdict): string {
  return `${allowed ? 'allowed' : 'refused'}  ${rule}`;
}

export async function explain(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, { ...POLICY_OPTIONS, json: FLAG });
  if (positionals.length !== 1) {
    throw new UsageError('give one path, as in: qiming-sandbox explain .env');
  }
  const path = absolutePath(positionals[0]);
  const settings = findSettings(values);
  const config = toConfig(values, settings?.getConfig());
  const sandbox = new QimingSandbox({ settings });
  const answer = await sandbox.explain(path, toWorkspace(values) ?? '.', config);
  if (values.json) {
    printJson(answer);
  } else {
    const { read, write } = answer;
    const lines = [answer.path, `  read   ${describe(read)}`, `  write  ${describe(write)}`];
    process.stdout.write(`${lines.map(printable).join('\n')}\n`);
  }
  return 0;
}

import { createPatch, OMIT_HEADERS } from 'diff';
import { patchHeader } from '../base/patch-header.js';
import { checkOpenCode } from '../opencode/doctor.js';
import { install, planInstall, planLoader, planUninstall, uninstall } from '../opencode/install.js';
import { FLAG, parse, UsageError } from './arguments.js';
import { printCheck } from './doctor.js';
import { printJson } from './report.js';

const ACTIONS = new Map([
  [
    'install',
    {
      plan: planInstall,
      act: install,
      done: "OpenCode's tools now run in the sandbox. Restart OpenCode.",
    },
  ],
  [
    'uninstall',
    {
      plan: planUninstall,
      act: uninstall,
      done: 'OpenCode uses its own tools again. Restart OpenCode.',
    },
  ],
]);

export async function opencode(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, { 'dry-run': FLAG, json: FLAG });
  const name = positionals.join(' ');
  if (name === 'doctor') {
    const checks = await checkOpenCode();
    const ok = checks.every(({ outcome }) => outcome !== 'failed');
    if (values.json) printJson({ ok, checks });
    else checks.forEach(printCheck);
    return ok ? 0 : 1;
  }
  const action = ACTIONS.get(name);
  if (!action)
    throw new UsageError('give one of: opencode install, opencode doctor, opencode uninstall.');
  const config = action.plan();
  const changes = [config, planLoader(name === 'install')].filter((it) => it.before !== it.after);
  const [file, changed, dryRun] = [config.file, changes.length > 0, values['dry-run'] ?? false];
  // With no context, since the lines round it may hold keys.
  const options = { context: 0, headerOptions: OMIT_HEADERS };
  const diff = changes
    .map(
      ({ file, before = '', after = '' }) =>
        patchHeader(file, file) +
        createPatch('', before, after, undefined, undefined, options).trimStart(),
    )
    .join('');
  if (!dryRun) action.act();
  if (values.json) printJson({ file, changed, dryRun, diff });
  else
    process.stdout.write(
      `${diff}${!changed ? `${file} needs no change.` : dryRun ? 'Nothing was written.' : action.done}\n`,
    );
  return 0;
}

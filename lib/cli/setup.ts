import { QimingSandbox } from '../core/sandbox.js';
import { FLAG, parse, UsageError } from './arguments.js';
import { printJson } from './report.js';
import { printLines } from './text.js';

export async function setup(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, { json: FLAG, remove: FLAG, silent: FLAG });
  if (positionals.length > 0) throw new UsageError('setup takes no arguments.');
  const { remove, silent } = values;
  const status = await new QimingSandbox().setup({ remove, silent });
  // An installer may run as SYSTEM, and the status is then not that of the user whom it has set up.
  const forAnother = silent && process.platform === 'win32' && status.setup !== 'done';
  if (values.json) printJson(status);
  else if (remove) printLines(['Nothing of the set-up is left.']);
  else if (forAnother) printLines(['It is set up for the user who is signed in.']);
  else if (status.setup === 'done') printLines([`It is set up. The sandbox uses ${status.type}.`]);
  else if (status.setup === undefined) printLines(['This machine needs no set-up.']);
  else printLines(['It ran, and did not help. "qiming-sandbox doctor" says why.']);
  return !remove && !forAnother && status.setup === 'offered' ? 1 : 0;
}

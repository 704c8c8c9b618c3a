/** What both commands do round their work. */
import { readPackageJson } from '../base/package-files.js';
import { exitCodeFor } from './exit-codes.js';
import { printError, speakAs } from './report.js';

/** `main` gives the exit code. */
export async function runProgram(
  name: string,
  help: string,
  main: (args: string[]) => Promise<number>,
): Promise<void> {
  const args = process.argv.slice(2);
  const own = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  speakAs(name);
  // A reader that has gone is no reason for a stack trace.
  process.stdout.on('error', () => {});
  process.stderr.on('error', () => {});
  if (args[0] === 'help' || own.includes('--help') || own.includes('-h')) {
    process.stdout.write(help);
  } else if (args[0] === '--version') {
    process.stdout.write(`${(readPackageJson('package.json') as { version: string }).version}\n`);
  } else {
    // Setting the code, instead of exiting, lets pending output reach a slow reader.
    process.exitCode = await main(args).catch((error) => {
      printError(error, own.includes('--json'));
      return exitCodeFor(error);
    });
  }
}

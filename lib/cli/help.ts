import { DEFAULT_CONFIG as defaults } from '../defaults.js';
import { ExitCode } from './exit-codes.js';

export const HELP = `Usage:
  qiming-sandbox run [options] -- COMMAND   run a command in the sandbox
  qiming-sandbox explain [options] PATH     may PATH be read and written, and by which rule
  qiming-sandbox doctor [--json]            try each kind of rule on this machine
  qiming-sandbox --help | --version

One word after "--" is a shell script. Several are a program and its arguments.

Rules, for run and explain. An option marked + may be repeated, and adds to the
defaults in brackets instead of replacing them. Relative rules start at the workspace.
  --workspace DIR            the project's folder [the command's folder]
  --allow-read PATH        + [${defaults.allowRead.join(' ')}]
  --deny-read PATTERN      + [${defaults.denyRead.join(' ')}]
  --allow-write PATH       + [${defaults.allowWrite.join(' ')}]
  --deny-write PATTERN     + [${defaults.denyWrite.join(' ')}]
  --clear LIST             + drop the defaults of a list, as in --clear allow-write
  --allow-git-config         let the command change git's hooks and config
  --network                  turn the network on
  --allow-domain NAME      + turn it on for these destinations only
  --deny-domain NAME       + refuse these destinations
  --allow-unix-socket PATH + let the command reach this socket of the host
  --allow-command NAME     + refuse every other program
  --deny-command NAME      + refuse these programs
  --memory SIZE|none         [${defaults.memoryLimit}]
  --cpu CORES|none           [${defaults.cpuLimit}]
  --processes COUNT|none     [${defaults.processLimit}]
  --timeout SECONDS|none     [${defaults.timeout}; none on a terminal]
  --unenforced MODE          for rules too weak here: strict, refuse or report [${defaults.unenforced}]
  --json                     print one JSON object, with the result or the error

For run:
  --cwd DIR                  the command's folder [the current one]
  --env NAME[=VALUE]       + set a variable, or pass on this shell's own
  --shell PATH               the shell for a script [bash, else sh]
  --report-reads             also list refused reads; slower
  --max-output BYTES         with --json, how much of each stream to keep [16 MiB]

run exits with the command's code, or 128 + n after signal n, or:
  ${ExitCode.Timeout}  the timeout passed
  ${ExitCode.OwnFailure}  a bad option, no sandbox here, or the command could not start
  ${ExitCode.Refused}  the command or its folder was refused
  ${ExitCode.ResourceLimit}  over the memory or process limit
  ${ExitCode.BrokenPipe}  the reader of the output went away
doctor exits with 1 if a check failed.
`;

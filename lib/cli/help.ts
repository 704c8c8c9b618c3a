import { DEFAULT_CONFIG as defaults } from '../base/defaults.js';
import { ExitCode } from './exit-codes.js';

export const HELP = `Usage:
  qiming-sandbox run [options] -- COMMAND   run a command in the sandbox
  qiming-sandbox history [options]          list this workspace's checkpoints, newest first
  qiming-sandbox diff [ID]                  what a checkpoint changed; by default the latest
  qiming-sandbox undo                       show what undoing the latest checkpoint would do
  qiming-sandbox undo ID [PATH...]          put back what a checkpoint changed, or these paths
  qiming-sandbox explain [options] PATH     may PATH be read and written, and by which rule
  qiming-sandbox plan [options]             what would be applied, for any system
  qiming-sandbox doctor [--json]            try each kind of rule on this machine
  qiming-sandbox doctor --full [--job NAME] [--report FILE]
                                            also run everyday jobs, and write a report for a bug
  qiming-sandbox setup [--remove] [--silent]
                                            do the one-time set-up of Windows or Ubuntu
  qiming-sandbox config get [KEY]           show the stored settings
  qiming-sandbox config set KEY VALUE...    change one, as in: set network.enabled on
  qiming-sandbox config reset               go back to the defaults
  qiming-sandbox config import FILE         replace them with a JSON file's; - is the input
  qiming-sandbox config export [FILE]       write them as JSON
  qiming-sandbox log [options]              show the audit log, newest first
  qiming-sandbox clean [--dry-run]          show the workspaces' caches, and free those not in use
  qiming-sandbox clean --checkpoints        delete the checkpoints, which cannot be undone
  qiming-sandbox mcp [options]              serve the agent tools for this folder, over stdio
  qiming-sandbox opencode install|doctor|uninstall [--dry-run]
                                            put OpenCode's tools in the sandbox
  qiming-sandbox install|uninstall          short for opencode install and opencode uninstall
  qiming-sandbox --help | --version

One word after "--" is a shell script. Several are a program and its arguments.

For all but doctor, setup, clean and opencode, which have none of these but --json:
  --settings FILE            the stored settings [qiming-sandbox/settings.db in the config folder]
  --json                     print JSON, also for an error

Rules, for run, explain, plan and mcp. They start as the stored settings, else as the defaults in
brackets. An option marked + may be repeated, and adds to its list instead of replacing it.
Relative rules start at the workspace.
  --no-settings              start from the defaults, and log nothing
  --workspace DIR            the project's folder [the command's folder]
  --find-workspace           take the top of the repository that holds the command's folder
  --allow-read PATH        + [${defaults.allowRead.join(' ')}]
  --deny-read PATTERN      + [${defaults.denyRead.join(' ')}]
  --allow-write PATH       + [${defaults.allowWrite.join(' ')}]
  --deny-write PATTERN     + [${defaults.denyWrite.join(' ')}]
  --clear LIST             + drop the defaults of a list, as in --clear allow-write
  --allow-git-config         let the command change git's hooks and config
  --protect-agent-config     refuse writes to .mcp.json, .vscode/tasks.json and their kind
  --caches shared|private    show the user's package caches, or start with empty ones [shared]
  --network                  turn the network on
  --allow-domain NAME      + turn it on for these destinations only
  --deny-domain NAME       + refuse these destinations
  --allow-unix-socket PATH + let the command reach this socket of the host
  --ssh-agent                let ssh and git log in and sign through your SSH agent
  --allow-command NAME     + refuse every other program
  --deny-command NAME      + refuse these programs
  --memory SIZE|none         [${defaults.memoryLimit}]
  --cpu CORES|none           [${defaults.cpuLimit}]
  --processes COUNT|none     [${defaults.processLimit}]
  --timeout SECONDS|none     [${defaults.timeout}; none on a terminal]
  --unenforced MODE          for rules too weak here: strict, refuse or report [${defaults.unenforced}]

For run and mcp:
  --backend NAME             native, docker or portable [native]
  --image NAME               use Docker, with this image
  --secret NAME=HOST[,HOST]+ let HTTPS requests to these hosts use this shell's variable NAME,
                             while the command sees only a stand-in

For run:
  --cwd DIR                  the command's folder [the current one]
  --env NAME[=VALUE]       + set a variable, or pass on this shell's own
  --shell PATH               the shell for a script [bash, else sh; on Windows cmd]
  --program                  for a server or an engine: no timeout, and its package is readable
  --no-undo                  keep no checkpoint; for all commands: config set undo.enabled off
  --report-reads             also list refused reads; slower
  --max-output BYTES         with --json, how much of each stream to keep [16 MiB]

For history, diff and undo, where the start of an ID is enough if only one has it:
  --workspace DIR            whose checkpoints [the nearest folder, from here up, that has some]
  --no-settings              obey no stored deny lists

For history:
  --all                      those of every workspace
  --limit, --before, --session   as for log

For undo:
  --dry-run                  only show what would happen
  --force                    also restore what has changed since

For clean --checkpoints:
  --workspace DIR            only this workspace's [all]
  --dry-run                  only count them

For plan:
  --platform NAME            linux, darwin or win32 [this one]
  --shell PATH               as for run

For mcp:
  --undo                     add a tool with which the agent takes back its own changes
  --remember                 keep bash's folder, variables, functions and jobs between calls
  --no-lsp, --no-format      start no language server; run no formatter
  --no-login-path            do not add the login shell's PATH

For log:
  --limit COUNT              entries to show [50]
  --before ID                only older entries
  --session ID               only this session's commands

run exits with the command's code, or 128 + n after signal n, or:
  ${ExitCode.Timeout}  the timeout passed
  ${ExitCode.OwnFailure}  a bad option, no sandbox here, or the command could not start
  ${ExitCode.Refused}  the command or its folder was refused
  ${ExitCode.ResourceLimit}  over the memory or process limit
  ${ExitCode.BrokenPipe}  the reader of the output went away
doctor exits with 1 if a check failed, clean if a cache could not be removed, and undo if not all
that was asked for is restored.
`;

/** The English sentence of each hint. The panel has its own, by the same keys. */
import type { ExecuteResult, Grant, Hint } from '../../base/types.js';

/** By kind, or by kind and detail. `paths` is a list in words. */
export const HINT_MESSAGES = {
  'hidden-path': (paths: string) =>
    `The sandbox does not let commands read ${paths}, so it looks missing or forbidden whether or not it exists. If it is needed, ask the user to allow reading it.`,
  'hidden-path/denied': (paths: string) =>
    `The sandbox's rules hide ${paths} on purpose, so it looks missing or forbidden whether or not it exists. Do without it.`,
  'repository-above': (paths: string) =>
    `The workspace is part of the repository at ${paths}, and the rest of that is hidden, with its .git and its dependencies. Make that folder the workspace: use findWorkspace(), or --find-workspace on the command line.`,
  'jobs-ended': () =>
    'Processes that the command left running were ended with it. Wait for them in the same command, or start a server as a background command of its own.',
  'jobs-ended/limit': () =>
    'Jobs that an earlier script left running went over the limit on memory or processes, and were ended.',
  'shell/folder-gone': () =>
    "The shell's folder no longer exists or cannot be entered, so the shell is back in the folder that it was opened in.",
  'shell/not-kept': () =>
    'The shell has not kept what this script changed of its folder, variables and functions. The script replaced the shell or its EXIT trap, or they took over 512 KiB.',
  'shell/approved': () =>
    'This script was approved as it stands, so it ran without the functions and the exported variables of earlier ones, PATH among them. Set what it needs in the script itself.',
  'git-incomplete': () =>
    'git was refused a write, so the work tree or a push may be partial, whatever the exit code. Check with "git status" before going on.',
  'git-incomplete/hooks': () =>
    'git hooks were not installed or changed, because git would run them outside the sandbox. Commits and pushes go on without the new hooks. To allow it, ask the user to set allowGitConfig, or to install them outside.',
  'host-runs': (paths: string) =>
    `The command changed ${paths}, through which an agent or editor starts programs outside the sandbox. Have the user review the change. protectAgentConfig refuses such writes.`,
  'ssh/off': () =>
    "The sandbox hides the user's SSH keys, known hosts and agent. To log in or sign through the agent, ask the user to set sshAgent, or --ssh-agent on the command line.",
  'ssh/no-agent': () =>
    'sshAgent is set, but no SSH agent was found. Ask the user to run eval "$(ssh-agent)" and then ssh-add, and to start the app from that shell, so that it has SSH_AUTH_SOCK.',
  'ssh/no-key': () =>
    "The user's SSH agent has no key that was accepted, and private keys are hidden. Ask the user to run ssh-add outside the sandbox, and to check that the key's .pub file is beside it.",
  'ssh/unknown-host': () =>
    "The server's key is not among the user's known hosts, or has changed, and a command cannot add it. Ask the user to connect once outside the sandbox and check the key.",
  'unsupported/privileges': () =>
    'A command cannot gain privileges in the sandbox, so sudo and its kind do not work. Do without, or ask the user to run it.',
  'unsupported/container': () =>
    'Containers and namespaces cannot be started from the sandbox. Do without, or ask the user to run it.',
  'secret/distrusted': (hosts: string) =>
    `The sandbox decrypts connections to ${hosts} to add a secret, and a program hung up without a request, so it probably does not trust the sandbox's certificate. Point it at the file in $SSL_CERT_FILE. One that cannot be, or that needs HTTP/2, cannot use the secret.`,
  'secret/unverified': (hosts: string) =>
    `The certificate of ${hosts} could not be verified, so the connection was closed and no secret was sent. For a private authority, ask the user to name it in the app's NODE_EXTRA_CA_CERTS.`,
  'unsupported/nested': () =>
    'A program tried to start a sandbox of its own, which macOS does not allow inside this one. Turn its own off: --disable-sandbox for swift, -IDEPackageSupportDisableManifestSandbox=YES for xcodebuild, --no-sandbox for a browser.',
  'unsupported/chromium': () =>
    'On macOS, Chromium cannot start its other processes in the sandbox. Start it with --single-process and --no-sandbox, or ask the user to run it outside.',
  'refused-write': (paths: string) =>
    `The sandbox does not let commands write ${paths}, which may be why the command failed. Write elsewhere, or ask the user to allow it.`,
  'unsupported/udp': () =>
    'Only TCP leaves the sandbox, so UDP and ping do not work, whatever the network rules are. Use a protocol over TCP, such as HTTPS.',
};

const MAX_NAMED = 5;

export function makeHint(key: keyof typeof HINT_MESSAGES, all: string[] = [], grant?: Grant): Hint {
  const [kind, detail] = key.split('/');
  const paths = all.slice(0, MAX_NAMED);
  const more = all.length > MAX_NAMED ? ` and ${all.length - MAX_NAMED} more` : '';
  return {
    kind,
    message: HINT_MESSAGES[key](paths.join(', ') + more),
    ...(detail && { detail }),
    ...(paths.length > 0 && { paths }),
    ...(grant && { grant }),
  };
}

/** Puts `hints` before those that the result has. */
export function addHints(result: ExecuteResult, hints: Hint[]): void {
  if (hints.length > 0) result.hints = [...hints, ...(result.hints ?? [])];
}

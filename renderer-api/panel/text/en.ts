import type { ChangeCounts } from '@qiming/sandbox-native';
import { plainReport } from './en-reports.js';

const count = (number: number, one: string, many: string) =>
  `${number} ${number === 1 ? one : many}`;

const items = (number: number) => count(number, 'file or folder', 'files and folders');

export const en = {
  language: 'en',
  /** Gives a text of the main process in this language, if it is known. */
  translate: plainReport as (message: string) => string | undefined,
  comma: ', ',

  title: 'Sandbox',
  lead: {
    all: 'Every command runs in the sandbox.',
    'non-main':
      'Commands run in the sandbox, except those of your main session, which can do whatever you can.',
    'on-demand':
      'Only the sessions and commands that ask for it run in the sandbox. The rest can do whatever you can.',
    off: 'The sandbox is off. Commands can read, change and reach whatever you can.',
    unavailable: 'No sandbox works on this computer, so commands that need one are refused.',
  },
  notInUse: 'This has no effect while the sandbox is off.',
  whenApplied:
    'Changes are saved at once. A command that is already running keeps its old rules, apart from those for sites.',
  pressToChoose: 'Press Space',
  summary: {
    on: 'On',
    weak: 'On, with gaps',
    'on-demand': 'On demand',
    off: 'Off',
    unavailable: 'Unavailable',
  },
  loadFailed: 'The sandbox settings could not be loaded.',
  retry: 'Try again',
  cancel: 'Cancel',
  dismiss: 'Dismiss',
  saved: 'Saved.',
  loading: 'Loading…',
  showMore: (left: number) => `Show more (${left} left)`,

  sections: {
    protection: 'What is protected',
    network: 'Sites that commands may reach',
    safeguards: 'Safeguards',
    more: 'More settings',
    connections: 'Connections and programs',
    files: 'Files',
    limits: 'Limits',
    preferences: 'Preferences',
    undo: 'Undo',
    activity: 'Recent activity',
  },
  fields: {
    mode: { label: 'Mode' },
    unenforced: { label: 'If this computer cannot fully enforce a rule' },
    'network.enabled': { label: 'Network access' },
    'network.allowedDomains': {
      label: 'Allowed sites',
      hint: 'Paste several at once, on lines or with commas. This computer itself must be listed by port, as in localhost:5432.',
    },
    'network.deniedDomains': { label: 'Blocked sites', hint: 'These win over the allowed sites.' },
    'network.allowUnixSockets': {
      label: 'Allowed Unix sockets',
      hint: 'A command can do whatever the service behind a socket can.',
    },
    'filesystem.allowWrite': { label: 'Writable folders' },
    'filesystem.denyWrite': { label: 'Never write' },
    'filesystem.allowRead': { label: 'Readable folders' },
    'filesystem.denyRead': { label: 'Never read' },
    'filesystem.allowGitConfig': {
      label: 'Allow changes to git hooks and config',
      hint: 'git later runs these outside the sandbox.',
    },
    sshAgent: {
      label: 'Use my SSH agent',
      hint: 'Commands can push and sign as you, but cannot read your private keys.',
    },
    'filesystem.protectAgentConfig': {
      label: 'Protect the settings of agents and editors',
      hint: 'Such as .mcp.json and .vscode/tasks.json, which start programs outside the sandbox.',
    },
    'filesystem.caches': {
      label: 'Use the packages that I have already downloaded',
      hint: 'Installs are quicker. Commands can read your package caches, but never change them.',
    },
    'resources.memory': { label: 'Memory', hint: 'Like 512m or 2g' },
    'resources.cpu': { label: 'CPU', hint: 'Cores' },
    'resources.timeout': { label: 'Time', hint: 'Seconds' },
    'resources.processes': { label: 'Processes', hint: 'Threads included' },
    'undo.enabled': { label: 'Keep what commands change, so that it can be undone' },
    'undo.maxBytes': {
      label: 'Disk space for undo',
      hint: 'Like 512m or 2g. The oldest checkpoints go first.',
    },
    'undo.maxDays': { label: 'Days to keep a checkpoint' },
    'commandPolicy.mode': { label: 'Programs that may run' },
    'commandPolicy.list': { label: 'Program list' },
    'preferences.askForDangerousOps': {
      label: 'Ask before risky commands',
      hint: 'Such as sudo, or a download piped to a shell.',
    },
    'preferences.showNotifications': {
      label: 'Show notices',
      hint: 'When something is refused, or a command deletes much of the project.',
    },
    'preferences.auditLogging': {
      label: 'Keep a log of activity',
      hint: 'Commands and changes of settings, on this computer.',
    },
  },
  modes: {
    all: { label: 'All sessions', hint: 'Every command runs in the sandbox.' },
    'non-main': {
      label: 'All but the main session',
      hint: 'Your main session runs freely; the others are sandboxed.',
    },
    'on-demand': { label: 'On demand', hint: 'Only the sessions and commands that ask for it.' },
    off: { label: 'Off', hint: 'Commands can do whatever you can.' },
  },
  thisSystem: {
    label: 'Use the sandbox on this operating system',
    hint: 'While this is off, the mode has no effect.',
  },
  hideSecrets: {
    label: 'Hide .env and key files',
    hint: 'Commands cannot read the project’s .env, *.pem and *.key files. Programs that need them fail, and reading files is slower.',
  },
  unenforcedChoices: {
    strict: { label: 'Refuse to run at any gap' },
    refuse: { label: 'Refuse only if the rule cannot hold at all' },
    report: { label: 'Run, and report the gap' },
  },
  programChoices: {
    blacklist: { label: 'All but those in the list' },
    whitelist: { label: 'Only those in the list' },
  },
  pathsHint:
    '“.” is the workspace and “~” your home folder. A name like *.pem matches anywhere in the workspace.',
  limitsHint: 'For each command. An empty field means no limit.',
  noLimit: 'No limit',
  notANumber: (typed: string) => `"${typed}" is not a number. Leave the field empty for no limit.`,

  add: 'Add',
  addTo: (list: string) => `Add to ${list}`,
  entriesOf: (list: string) => `Entries of ${list}`,
  forExample: (example: string) => `e.g. ${example}`,
  remove: (entry: string) => `Remove ${entry}`,
  added: (entries: number) => `Added ${count(entries, 'entry', 'entries')}.`,
  removed: (entry: string) => `Removed ${entry}.`,

  network: {
    choices: {
      none: { label: 'No sites' },
      listed: { label: 'Only these sites' },
      all: { label: 'All sites' },
    },
    empty: 'No site is listed yet, so none can be reached.',
    open: 'A command can send whatever it can read to any site.',
    presets: 'Add a preset:',
    mirrors: 'My mirrors',
  },
  protection: {
    off: 'Nothing. No rule is applied while the sandbox is off.',
    unavailable: 'No rule can be applied on this computer. The details say how to fix that.',
    lead: 'A command in the sandbox:',
    change: 'Can change',
    neverChange: 'Cannot change',
    read: 'Can read',
    neverRead: 'Cannot read',
    reach: 'Can reach',
    undo: 'Can be undone',
    workspace: 'the workspace',
    system: 'the system, tools',
    systemAndCaches: 'the system, tools, package caches',
    allElse: 'anything else',
    nor: ', nor ',
    nothing: 'nothing listed',
    withExceptions: ' (with exceptions)',
    noSite: 'no site',
    allSites: 'all sites',
    butBlocked: ' (except blocked sites)',
    undoOn: 'yes, from the activity below',
    undoOff: 'no',
    weak: (aspects: string) => `This computer cannot fully enforce: ${aspects}.`,
  },
  permissions: {
    title: 'What you have allowed',
    hint: 'These hold besides the settings, until you take them back or their session ends.',
    operations: { write: 'Change', network: 'Connect to', command: 'Run' },
    button: 'Take back',
    done: 'The permission was taken back.',
  },
  outdated: {
    title: 'Still running with the old rules',
    hint: 'These commands started before your change, and it cannot reach them.',
    button: 'Stop',
    done: 'The command was stopped.',
  },

  setup: {
    windows:
      'Tools such as npm, git and Python need a one-time set-up to work in the sandbox. Windows will ask for an administrator.',
    linux:
      'A one-time set-up makes the sandbox stronger on this computer. It asks for an administrator’s password.',
    start: 'Set up',
  },
  status: {
    title: 'Details for this computer',
    notes: (notes: number) => count(notes, 'note', 'notes'),
    backend: (type: string) => `The sandbox uses ${type}.`,
    fix: 'To fix: ',
    aspects: {
      files: 'Folders',
      patterns: 'File patterns',
      network: 'Network',
      memory: 'Memory',
      cpu: 'CPU',
      processes: 'Processes',
    },
    strengths: {
      enforced: { label: 'Enforced', hint: 'Enforced: cannot be broken.' },
      monitored: { label: 'Monitored', hint: 'Monitored: a command is ended soon after a breach.' },
      partial: { label: 'Partial', hint: 'Partial: holds, with the gaps named below.' },
      none: { label: 'Not enforced', hint: 'Not enforced: this computer cannot hold the rule.' },
    },
  },
  checks: {
    run: 'Run checks',
    hint: 'Tries each rule for real, in a scratch folder.',
    running: 'Checking. This takes a few seconds.',
    outcomes: { held: 'Held', failed: 'Failed', skipped: 'Skipped' },
    summary: (held: number, failed: number, skipped: number) =>
      `${held} held, ${failed} failed, ${skipped} skipped.`,
  },

  refused: {
    write: 'Write refused',
    read: 'Read refused',
    network: 'Connection refused',
    exec: 'Program refused',
  },
  andMore: (more: number) => `and ${more} more`,
  listReasons: {
    listed: (entry: string, list: string) => `Matches ${entry} in “${list}”.`,
    outside: (list: string) => `Not in “${list}”.`,
  },
  /** By a reason's kind. */
  reasons: {
    'network-off': 'The network is off.',
    host: 'This is your own computer, which must be listed by name and port.',
    'link-local': 'This is a link-local address, which must be listed as such.',
    udp: 'UDP does not leave the sandbox.',
    'proxy-only': 'The network is open only through the sandbox’s proxy.',
    'malformed-name': 'The server name in this connection is malformed.',
    'git-hook': 'git would later run this hook outside the sandbox.',
    'git-config': 'This git setting could start a program outside the sandbox.',
    'git-link': 'This could point git at another repository.',
    'agent-config': 'An agent or editor starts programs through this file.',
    startup: 'This runs outside the sandbox when you log in or open a shell.',
    'sandbox-files': 'These are the sandbox’s own files.',
    system: 'This is part of the system, or one of its devices.',
    'on-the-way': 'This leads to a path that a rule names, so it must stay as it is.',
    unchecked: 'The sandbox could not check this, so it was refused.',
  },
  /** By a hint's kind, or kind and detail. Its paths follow the sentence. */
  hints: {
    'hidden-path': 'This path is outside “Readable folders”, so it looks missing to commands.',
    'hidden-path/denied': 'The rules hide this path on purpose, so it looks missing to commands.',
    'repository-above':
      'The workspace is part of a larger repository, whose rest is hidden. Open this folder instead:',
    'jobs-ended': 'Processes that the command left running were ended with it.',
    'jobs-ended/limit': 'Background jobs went over a limit and were ended.',
    'shell/folder-gone': 'The shell’s folder is gone, so the shell is back where it started.',
    'shell/not-kept': 'The shell did not keep this command’s folder, variables and functions.',
    'shell/approved':
      'This approved command ran without the functions and variables of earlier ones.',
    'git-incomplete':
      'git was refused a write, so the work tree or a push may be partial. Check with git status.',
    'git-incomplete/hooks':
      'git hooks were not installed or changed. To allow that, turn on “Allow changes to git hooks and config”.',
    'host-runs':
      'The command changed files through which an agent or editor starts programs outside the sandbox. Review them:',
    'unsupported/privileges': 'sudo and its kind do not work in the sandbox.',
    'unsupported/container': 'Containers cannot be started from the sandbox.',
    'secret/distrusted':
      'A program did not trust the sandbox’s certificate, so it could not use its secret at:',
    'secret/unverified': 'No secret was sent, because the certificate could not be verified of:',
    'ssh/off': 'SSH needs your agent. Turn on "Use my SSH agent" to allow it.',
    'ssh/no-agent':
      'No SSH agent was found. Run eval "$(ssh-agent)" and ssh-add, then start the app from that terminal.',
    'ssh/no-key': 'Your SSH agent has no key that was accepted. Add one with ssh-add.',
    'ssh/unknown-host':
      "The server's key is new or has changed. Connect once in a terminal, and check it.",
    'unsupported/nested': 'A program cannot start a sandbox of its own inside this one.',
    'unsupported/chromium': 'On macOS, Chromium runs in the sandbox only as a single process.',
    'refused-write': 'The command may have failed because it could not write a file.',
    'unsupported/udp': 'UDP and ping do not leave the sandbox.',
  },
  activity: {
    hint: 'Hint',
    empty: 'Nothing yet.',
    off: 'The log is off. New refusals show here only while this page is open.',
    older: 'Show older',
    showMore: (more: number) => `Show ${count(more, 'more refusal', 'more refusals')}`,
    succeeded: 'Done',
    exited: (code: number | null) => `Exit code ${code}`,
    unsandboxed: 'Not sandboxed',
    errors: {
      END_UNKNOWN: 'End unknown',
      TIMEOUT: 'Timed out',
      RESOURCE_LIMIT: 'Over a limit',
      PERMISSION_DENIED: 'Refused',
      SANDBOX_UNAVAILABLE: 'No sandbox',
      EXECUTION_FAILED: 'Failed',
      INVALID_CONFIG: 'Bad options',
      ABORT_ERR: 'Stopped',
    } as Partial<Record<string, string>>,
    answers: {
      allow: 'You allowed this once.',
      'allow-session': 'You allowed this for the session.',
      sandbox: 'You chose the sandbox.',
      'allow-rule': 'You allowed all that matches the rule, for this command.',
      deny: 'You said no.',
      timeout: 'Nobody answered in time, so it was refused.',
    },
    unanswered: 'The question could not be put to you, or ended first.',
    running: 'Running',
    access: 'The agent asked for more access.',
    changed: {
      update: (names: string[]) => `Settings changed: ${names.join(', ')}`,
      import: (names: string[]) => `Settings imported: ${names.join(', ')}`,
      reset: (_: string[]) => 'Settings reset to the defaults',
    },
  },
  undo: {
    changedFiles: 'Changed files',
    counts: (counts: ChangeCounts) =>
      `Files: ${
        Object.entries(counts)
          .filter(([, n]) => n > 0)
          .map(([kind, n]) => `${n} ${kind}`)
          .join(', ') || 'none changed'
      }`,
    kinds: { created: 'Created', modified: 'Modified', deleted: 'Deleted' },
    noPatch:
      'There is no text to compare. This is a folder, or a file that is binary, large, hidden or edited since.',
    sameText: 'No line of text differs.',
    patchCut: 'The diff is too long to show whole.',
    button: 'Undo',
    redo: 'Undo the undo',
    force: 'Restore the changed ones too',
    restored: (paths: number) => `Restored ${items(paths)}, removing any that were new:`,
    redone: (paths: number) => `Took back the undo of ${items(paths)}:`,
    nothing: 'Nothing was restored.',
    skipped: (paths: number) => `Skipped ${paths}:`,
    reasons: {
      'changed-since': 'It has been changed since.',
      'not-kept': 'The old version was too large to keep.',
      denied: 'A rule forbids writing it.',
    },
    largeDeletion: (paths: number) => `A command deleted ${items(paths)}`,
    usage: (checkpoints: number, size: string) =>
      `${size} in ${count(checkpoints, 'checkpoint', 'checkpoints')}`,
    methods: {
      broker: 'Each file is copied just before a command changes it.',
      comparison:
        'Folders are compared before and after each command, so your own edits in that time are undone with it.',
    },
    leavesOut: 'Undo leaves out:',
    unavailable: 'Without a sandbox, nothing is kept for undo.',
    clear: {
      button: 'Delete checkpoints',
      title: 'Delete all checkpoints?',
      warning:
        'No earlier command can then be undone, in this app or in any other that uses the sandbox. Your files stay as they are.',
      action: 'Delete',
    },
  },
  allow: {
    button: 'Allow this',
    title: 'Allow this from now on?',
    action: 'Change the settings',
    done: 'Allowed from the next command on.',
    changes: {
      add: (list: string) => `This is added to “${list}”, for every session:`,
      remove: (list: string) =>
        `This rule is removed from “${list}”, and no longer holds for anything that it matches:`,
      except: (list: string) =>
        `This exception is added to “${list}”. It covers only this path, and the rule holds for all else:`,
      connect: (list: string) =>
        `The network is turned on for the entries of “${list}”, and this is added to them:`,
    },
  },
  reset: {
    button: 'Reset to defaults',
    title: 'Reset all sandbox settings?',
    warning:
      'Your mode, lists, limits and preferences go back to the defaults, and all that you have allowed is taken back. The log is kept.',
    action: 'Reset',
    done: 'The settings were reset.',
  },
  ask: {
    titles: {
      write: 'Allow this write?',
      read: 'Allow this read?',
      network: 'Allow this connection?',
      exec: 'Allow this program?',
      command: 'Run this risky command?',
      access: 'Give the agent more access?',
    },
    waiting: 'The command is waiting for your answer.',
    lasting: 'A yes lasts for this session.',
    timeLeft: (clock: string) => ` With no answer, it is refused in ${clock}.`,
    grants: { read: 'Read', write: 'Read and change', domains: 'Connect to' },
    explanation: 'The agent says',
    unchecked: 'These are the agent’s own words. Nothing has checked them.',
    targets: { write: 'Path', read: 'Path', network: 'Address', exec: 'Program' },
    command: 'Command',
    folder: 'Folder',
    reason: 'Reason',
    outside: '“Allow once” runs this outside the sandbox, where it can do whatever you can.',
    wholePath:
      'A yes also lets the command read this path, and covers everything in it if it is a folder.',
    session: 'Session',
    cut: (characters: number) => `Too long to show: ${characters} more characters follow.`,
    answers: {
      deny: 'Deny',
      allow: 'Allow once',
      'allow-session': 'Allow for this session',
      'allow-rule': 'Allow all matches once',
      sandbox: 'Run in the sandbox',
    },
  },
};

/** Every language has the shape of the English. */
export type Text = typeof en;

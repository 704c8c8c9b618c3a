import type { ChangeCounts } from '@qiming/sandbox-native';

const count = (number: number, one: string, many: string) =>
  `${number} ${number === 1 ? one : many}`;

const items = (number: number) => count(number, 'file or folder', 'files and folders');

export const en = {
  language: 'en',
  /** Gives a text of the main process in this language, if it is known. */
  translate: (message: string): string | undefined => message,

  title: 'Sandbox',
  subtitle: 'What commands may read, change and reach.',
  whenApplied: 'Changes are saved at once, and apply from the next command on.',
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
    status: 'Protection on this computer',
    network: 'Network',
    files: 'Files',
    limits: 'Limits',
    preferences: 'Preferences',
    undo: 'Undo',
    activity: 'Recent activity',
  },
  fields: {
    mode: { label: 'Mode' },
    unenforced: { label: 'If this computer cannot fully enforce a rule' },
    'network.enabled': { label: 'Allow network access' },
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
    'filesystem.protectAgentConfig': {
      label: 'Protect the settings of agents and editors',
      hint: 'Such as .mcp.json and .vscode/tasks.json, which start programs outside the sandbox.',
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
  unenforcedChoices: {
    strict: 'Refuse to run at any gap',
    refuse: 'Refuse only if the rule cannot hold at all',
    report: 'Run, and report the gap',
  },
  programChoices: { blacklist: 'All but those in the list', whitelist: 'Only those in the list' },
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
  tooLong: 'This is over a million characters. Paste a shorter list.',

  network: {
    off: 'The network is off. Commands can reach no site.',
    listed: (entries: number) =>
      `Commands can reach only the ${count(entries, 'site', 'sites')} listed below.`,
    open: (someBlocked: boolean, starred: boolean) =>
      `All sites are open${someBlocked ? ', except the blocked ones' : ''}. ` +
      (starred ? 'Remove * to allow only the others.' : 'Add a site to allow only those listed.'),
    presets: 'Add a preset:',
    mirrors: 'My mirrors',
    last: {
      title: 'Open all sites?',
      warning:
        'This is the last allowed site. With an empty list, commands can reach every site. To allow none, turn network access off.',
      action: 'Open all sites',
    },
  },

  status: {
    backend: (type: string) => `Commands are confined with ${type}.`,
    unavailable: 'No sandbox works on this computer. Commands that need one are refused.',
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
    'git-incomplete':
      'git was refused a write, so the work tree or a push may be partial. Check with git status.',
    'git-incomplete/hooks':
      'git hooks were not installed or changed. To allow that, turn on “Allow changes to git hooks and config”.',
    'host-runs':
      'The command changed files through which an agent or editor starts programs outside the sandbox. Review them:',
    'unsupported/privileges': 'sudo and its kind do not work in the sandbox.',
    'unsupported/container': 'Containers cannot be started from the sandbox.',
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
      'allow-rule': 'You allowed all that the rule refuses, for this command.',
      sandbox: 'You chose the sandbox.',
      deny: 'You said no.',
    },
    unanswered: 'The question got no answer.',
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
    restored: (paths: number) => `Restored ${items(paths)}:`,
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
      connect: (list: string) =>
        `The network is turned on for the entries of “${list}”, and this is added to them:`,
    },
  },
  reset: {
    button: 'Reset to defaults',
    title: 'Reset all sandbox settings?',
    warning: 'Your mode, lists, limits and preferences go back to the defaults. The log is kept.',
    action: 'Reset',
    done: 'The settings were reset.',
  },
  ask: {
    titles: {
      access: 'Allow more access?',
      write: 'Allow this write?',
      read: 'Allow this read?',
      network: 'Allow this connection?',
      exec: 'Allow this program?',
      command: 'Run this risky command?',
    },
    waiting: 'The command is waiting for your answer.',
    targets: { access: 'Access', write: 'Path', read: 'Path', network: 'Address', exec: 'Program' },
    command: 'Command',
    folder: 'Folder',
    reason: 'Reason',
    outside: '“Allow once” runs this outside the sandbox, where it can do whatever you can.',
    forNextCommand:
      'A yes takes effect from the next command on. That can then read and change this path and everything in it.',
    session: 'Session',
    cut: (characters: number) => `Too long to show: ${characters} more characters follow.`,
    answers: {
      deny: 'Deny',
      allow: 'Allow once',
      'allow-session': 'Allow for this session',
      'allow-rule': 'Allow all that this rule refuses',
      sandbox: 'Run in the sandbox',
    },
  },
};

/** Every language has the shape of the English. */
export type Text = typeof en;

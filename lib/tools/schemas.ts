/** What a model is told of each tool. OpenCode loads this on Bun, so it must not reach the addon. */
import { z } from 'zod';

const MAX_TEXT = 16 << 20;
const MAX_PATH = 4096;
const MAX_TIMER = 2 ** 31 - 1;

const text = (description: string) => z.string().max(MAX_TEXT).describe(description);
const name = (description: string) => z.string().min(1).max(MAX_PATH).describe(description);
const count = (description: string) => z.number().int().min(1).optional().describe(description);
const flag = (description: string) => z.boolean().optional().describe(description);

const filePath = name('The file: absolute, or relative to the project');
const folder = name('The folder; by default the project').optional();
const id = name('The id that bash gave for the background command');
const replacement = {
  oldString: text('The text to replace, as read showed it but without the line numbers'),
  newString: text('The text to put in its place'),
  replaceAll: flag('Replace every occurrence. Without it there must be only one'),
};

const entries = (item: string) => z.array(name(item)).max(32).optional();
const access = z.strictObject({
  read: entries('A file or a folder to read'),
  write: entries('A file or a folder to read and write'),
  domains: entries('A host, or host:port, to connect to'),
  reason: z.string().min(1).max(1000).describe("Why it is needed, in the user's language"),
});

const LSP_OPERATIONS = [
  'diagnostics',
  'hover',
  'goToDefinition',
  'goToTypeDefinition',
  'goToImplementation',
  'findReferences',
  'documentSymbol',
  'workspaceSymbol',
  'prepareCallHierarchy',
  'incomingCalls',
  'outgoingCalls',
  'signatureHelp',
  'completion',
  'renamePreview',
] as const;

const MUST_READ = 'An existing file must have been read first.';

/** What `bash` says of itself with `shell.remember`. */
export const REMEMBERING_BASH =
  'Runs a shell command in the sandbox. The folder, exported variables and functions carry over ' +
  'to the next call. A job started with & goes on, but its later output is shown only once it has ' +
  'ended: use background for a server. To read, search and edit files use the other tools, whose ' +
  "relative paths start at the project's folder wherever the shell is.";

export const SCHEMAS = {
  bash: {
    description:
      'Runs a shell command in the sandbox. Each call is a new shell, and all it starts ends with ' +
      'it: use background for a server. To read, search and edit files use the other tools.',
    readOnly: false,
    args: {
      command: text('The script').min(1),
      description: text('What it does, in a few words').optional(),
      workdir: name('Where to run it; by default the project').optional(),
      timeout: z.number().min(1).max(MAX_TIMER).optional().describe('In milliseconds'),
      background: flag('Return at once, with an id for bash-status, bash-output and bash-stop'),
      access: access
        .optional()
        .describe('Asks the user for more access first. Use it only when a result offers it'),
    },
  },
  'bash-status': {
    description: 'Says whether a background command still runs. Without an id, lists them all.',
    readOnly: true,
    args: { id: id.optional() },
  },
  'bash-output': {
    description: 'Gives what a background command has printed since the last call.',
    readOnly: true,
    args: { id },
  },
  'bash-stop': {
    description: 'Ends a background command and all that it started.',
    readOnly: false,
    args: { id },
  },
  read: {
    description:
      'Reads a text file, with line numbers, or a picture (PNG, JPEG, GIF, WebP), or lists a folder.',
    readOnly: true,
    args: {
      filePath,
      offset: z.number().int().min(0).optional().describe('The first line, from 1'),
      limit: count('How many lines; 2000 by default'),
    },
  },
  ls: {
    description: "Lists a folder. A folder's name ends in /, and a symlink's in @.",
    readOnly: true,
    args: { path: folder },
  },
  glob: {
    description: 'Finds files by name, leaving out those that git ignores.',
    readOnly: true,
    args: { pattern: name('Such as **/*.ts or src/*.{js,css}'), path: folder },
  },
  grep: {
    description: "Searches files for a regular expression, in ripgrep's syntax.",
    readOnly: true,
    args: {
      pattern: name('The regular expression. Start it with (?i) to ignore case'),
      path: name('A folder or a file; by default the project').optional(),
      include: name('Only files whose names match, such as *.{ts,tsx}').optional(),
    },
  },
  write: {
    description: `Writes a whole file, and makes its folders. ${MUST_READ}`,
    readOnly: false,
    args: { filePath, content: text('The new content') },
  },
  edit: {
    description: `Replaces one piece of text in a file. An empty oldString makes a new file. ${MUST_READ}`,
    readOnly: false,
    args: { filePath, ...replacement },
  },
  multiedit: {
    description: `Makes several edits to one file, in order: all of them or none. ${MUST_READ}`,
    readOnly: false,
    args: { filePath, edits: z.array(z.object(replacement)).min(1).max(200) },
  },
  apply_patch: {
    description:
      `Adds, deletes, updates and moves files: all of them or none. ${MUST_READ} ` +
      'Give a unified diff, or:\n*** Begin Patch\n*** Add File: a.txt\n+line\n' +
      '*** Update File: b.py\n*** Move to: c.py\n@@ def name():\n context\n-old\n+new\n' +
      '*** Delete File: d.txt\n*** End Patch',
    readOnly: false,
    args: { patchText: text('The patch').min(1) },
  },
  lsp: {
    description:
      'Asks the language server of a TypeScript, JavaScript, Go or Python file. All but ' +
      'diagnostics and the two for symbols need a line and a character. Nothing is changed.',
    readOnly: true,
    args: {
      operation: z.enum(LSP_OPERATIONS),
      filePath,
      line: count('From 1'),
      character: count('From 1'),
      query: text('For workspaceSymbol: part of a name').optional(),
      newName: name('For renamePreview').optional(),
    },
  },
  'get-preview-url': {
    description: "Gives the URL at which the user's browser reaches a server in the sandbox.",
    readOnly: false,
    args: { port: z.number().int().min(1).max(65535).describe('The port that it listens on') },
  },
};

/** The tools that a toolset has only when asked to. */
export const OPTIONAL_SCHEMAS = {
  undo: {
    description:
      'Takes back all that one earlier call of bash, write, edit, multiedit, apply_patch or undo ' +
      'did to files. What has changed since is left alone, so take back later calls first.',
    readOnly: false,
    args: {
      checkpoint: name("From that call's result; by default the latest not yet undone").optional(),
      paths: z.array(name('A file or a folder')).min(1).max(200).optional().describe('Only these'),
    },
  },
};

type AllSchemas = typeof SCHEMAS & typeof OPTIONAL_SCHEMAS;

export type ToolName = keyof typeof SCHEMAS;
export type OptionalToolName = keyof typeof OPTIONAL_SCHEMAS;
export type ToolArguments<Name extends ToolName | OptionalToolName> = z.infer<
  z.ZodObject<AllSchemas[Name]['args']>
>;

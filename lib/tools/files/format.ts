/** Runs the project's formatter in the sandbox, from its input to its output. */
import { existsSync } from 'node:fs';
import path from 'node:path';
import { messageOf } from '../../base/errors.js';
import { isInside } from '../../base/host.js';
import { readPackageJson } from '../../base/package-files.js';
import { findProgram } from '../programs.js';
import type { ToolSession } from '../session.js';
import type { Files } from './files.js';
import { plainLineEnds } from './text.js';

interface Formatter {
  name: string;
  extensions: string[];
  /** A project uses it if it has one of these files, with that text in it. */
  markers: Record<string, string>;
  /** "{}" is the file. */
  command: string[];
}

const FORMATTERS = readPackageJson('config/formatters.json') as Formatter[];
const TIMEOUT_MS = 30_000;
const PROGRAM_FOLDERS = ['node_modules/.bin', '.venv/bin', '.venv/Scripts'];

/** From the file's folder up to the project's. */
function foldersAbove(file: string, workspace: string): string[] {
  const folder = path.dirname(file);
  return folder !== file && isInside(folder, workspace)
    ? [folder, ...foldersAbove(folder, workspace)]
    : [];
}

async function choose(files: Files, file: string, folders: string[]) {
  const fitting = FORMATTERS.filter(({ extensions }) => extensions.includes(path.extname(file)));
  for (const folder of folders) {
    for (const formatter of fitting) {
      for (const [name, text] of Object.entries(formatter.markers)) {
        const marker = path.join(folder, name);
        if (existsSync(marker) && (!text || (await files.textOf(marker))?.includes(text)))
          return { formatter, folder };
      }
    }
  }
  return undefined;
}

/**
 * Gives the text as it was if there is no formatter, and a note if that failed. It adds to `checkpoints`
 * those of what the formatter itself writes, such as its cache.
 */
export async function format(
  session: ToolSession,
  files: Files,
  file: string,
  text: string,
  checkpoints: (string | undefined)[],
): Promise<{ text: string; note?: string }> {
  const folders = foldersAbove(file, session.workspace);
  const chosen = await choose(files, file, folders);
  if (!chosen || !text.trim()) return { text };
  const { name, command } = chosen.formatter;
  const own = folders.flatMap((folder) => PROGRAM_FOLDERS.map((it) => path.join(folder, it)));
  const program = findProgram(command[0], await session.searchPath(), own);
  if (!program) return { text, note: `${name} is not installed, so the file was not formatted.` };
  const args = command
    .slice(1)
    .map((word) => (word === '{}' ? `./${path.relative(chosen.folder, file)}` : word));
  const pass = async (stdin: string) => {
    const options = { stdin, signal: AbortSignal.timeout(TIMEOUT_MS) };
    const { exitCode, stdout, stderr, truncated, checkpoint } = await session.native.run(
      [program, ...args],
      chosen.folder,
      options,
    );
    checkpoints.push(checkpoint);
    if (exitCode !== 0 || truncated) throw new Error(stderr);
    // Some print nothing for a file that the project has them ignore.
    return stdout.trim() ? plainLineEnds(stdout) : stdin;
  };
  try {
    const formatted = await pass(text);
    if (formatted === text || formatted === (await pass(formatted))) return { text: formatted };
    throw new Error('it changes its own output, as when its settings print something.');
  } catch (error) {
    return {
      text,
      note: `${name} did not format the file: ${messageOf(error).trim().slice(0, 500)}`,
    };
  }
}

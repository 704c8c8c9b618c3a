/** What is known of a command that has ended. Each part is worked out only if a hint needs it. */

import path from 'node:path';
import type { CommandRequest } from '../../addon/binding.js';
import { loadAddon } from '../../addon/loader.js';
import type { BackendResult } from '../../backends/backend.js';
import { commandText } from '../../base/command-text.js';
import type { OutputSample } from './output-sample.js';

const MAX_SCRIPT = 16 << 10;
const PROGRAM_AND_WORDS = /^(?:\w+=\S* |(?:env|exec|nohup|time) )*(?:\S*\/)?(.*)$/s;
const SEVERAL_COMMANDS = /[|;\n]/;
const COPY = /^(cp|mv|install|rsync|ln) /;

export class Evidence {
  #lines: string[] | undefined;
  #commands: string[] | undefined;

  constructor(
    readonly request: CommandRequest,
    readonly result: BackendResult,
    readonly sample: OutputSample,
    readonly failed: boolean,
  ) {}

  /** The start of the command, as a shell would take it. */
  get script(): string {
    return commandText(this.request.command).slice(0, MAX_SCRIPT);
  }

  /** Whether exit code 0 may be only that of the last of several commands, as in `make | tail`. */
  get mayHideFailure(): boolean {
    return this.result.exitCode === 0 && SEVERAL_COMMANDS.test(this.script);
  }

  get lines(): string[] {
    this.#lines ??= this.sample.lines(this.result);
    return this.#lines;
  }

  printed(pattern: RegExp): boolean {
    return this.lines.some((line) => pattern.test(line));
  }

  /** Whether a simple command of the script matches, from its program's name on. */
  ran(pattern: RegExp): boolean {
    return this.#simpleCommands.some((command) => pattern.test(command));
  }

  /** Whether the script seems to copy or move files to `place`. */
  copiesTo(place: string): boolean {
    return this.#simpleCommands.some(
      (command) => COPY.test(command) && path.basename(command) === path.basename(place),
    );
  }

  get #simpleCommands(): string[] {
    this.#commands ??= (loadAddon().commandsOf(this.script)?.split('\0') ?? []).map(
      (command) => PROGRAM_AND_WORDS.exec(command)?.[1] ?? '',
    );
    return this.#commands;
  }
}

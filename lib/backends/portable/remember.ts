/**
 * Carries a shell's state through a script. just-bash has no traps and cannot print a function, so
 * this works on the syntax tree. lib/core/shell/dialect.ts has the form of the state.
 */
import type * as JustBash from 'just-bash';
import type { Wrapper } from '../../addon/binding.js';
import { visit } from './rewrites.js';
import { quoted } from './text.js';

const NOTE = '__note_state';
const SAVE = `exit "$(${NOTE} after $? "$(declare -F)")"`;

export class Remembering {
  readonly #wrapper: Wrapper;
  readonly #library: Pick<typeof JustBash, 'parse' | 'serialize'>;
  /** By name, the last definition in the text. */
  readonly #functions = new Map<string, string>();
  #before: string[] | undefined;
  #after: string[] | undefined;
  #wrapped = false;

  constructor(wrapper: Wrapper, library: Pick<typeof JustBash, 'parse' | 'serialize'>) {
    this.#wrapper = wrapper;
    this.#library = library;
  }

  /** Undefined if the script ended in a way that could not be followed. */
  get state(): string | undefined {
    const unstarted = this.#wrapped && !this.#before ? ['', '-', '', '', ''] : undefined;
    const sections = unstarted ?? (this.#after && [...(this.#before ?? []), ...this.#after]);
    return sections?.map((it) => `${it}\n${this.#wrapper.stateFile}\n`).join('');
  }

  /** It has to come before the other plugins, which then check the restored functions too. */
  readonly plugin: JustBash.TransformPlugin = {
    name: 'remember',
    transform: ({ ast }) => {
      if (this.#wrapped) return { ast };
      const { parse } = this.#library;
      const prologue = parse(`${this.#wrapper.command}\n${NOTE} before 0 >/dev/null`);
      const restored = prologue.statements.filter(
        (it) => it.pipelines[0]?.commands[0]?.type === 'FunctionDef',
      );
      for (const part of [restored, ast]) this.#noteFunctions(part);
      for (const part of [restored, ast]) this.#saveAtExits(part);
      ast.statements = [...prologue.statements, ...ast.statements, ...parse(SAVE).statements];
      this.#wrapped = true;
      return { ast };
    },
  };

  /** Prints the exit code that it is given: the one after the functions, else the one before. */
  readonly command: JustBash.Command = {
    name: NOTE,
    execute: async ([when, status, declared = '', chosen], { cwd, fs, exportedEnv = {} }) => {
      const variables = Object.entries(exportedEnv).map(
        ([name, it]) => `export ${name}=${quoted(it)}`,
      );
      const state = [variables.join('\n'), (await fs.exists(cwd)) ? cwd : ''];
      const functions = declared.split(/\s/).flatMap((name) => this.#functions.get(name) ?? []);
      if (when === 'before') this.#before = state;
      else this.#after = [...state, functions.join('\n')];
      return { stdout: chosen ?? status, stderr: '', exitCode: 0 };
    },
  };

  #noteFunctions(tree: unknown): void {
    const { parse, serialize } = this.#library;
    visit(tree, (node) => {
      if (node.type !== 'FunctionDef') return;
      const alone = parse(':');
      alone.statements[0].pipelines[0].commands = [node as never];
      try {
        const text = serialize(alone);
        parse(text);
        this.#functions.set(String(node.name), text);
      } catch {
        // Text that cannot be read back would fail every later script.
        this.#functions.delete(String(node.name));
      }
    });
  }

  #saveAtExits(tree: unknown): void {
    const exits: JustBash.SimpleCommandNode[] = [];
    visit(tree, (node) => {
      const parts = node.type === 'SimpleCommand' ? Object(node.name).parts : undefined;
      if (parts?.length === 1 && parts[0].value === 'exit') exits.push(node as never);
    });
    for (const exit of exits) {
      const [{ args }] = this.#library.parse(SAVE).statements[0].pipelines[0]
        .commands as JustBash.SimpleCommandNode[];
      visit(args, (node) => {
        if (Object(node.name).parts?.[0].value === NOTE) Object(node).args.push(...exit.args);
      });
      exit.args = args;
    }
  }
}

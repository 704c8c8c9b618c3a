/** Looks through a script for what would be refused, so that none of it has run by then. */
import type { Command, parse, ScriptNode, SimpleCommandNode, WordNode } from 'just-bash';
import { isForFolders, visit } from './rewrites.js';
import { refusalOf } from './tools/index.js';
import { type Refuse, Unsupported } from './tools/options.js';

/** Every GNU system has these, so a script does not expect to carry on without them. */
const MISSING =
  `cksum cmp csplit dd factor fmt install mkfifo numfmt od patch realpath sha512sum shuf
  trap truncate tsort`.split(/\s+/);

/** Undefined for a word that has to be expanded. */
function textOf({ parts }: Pick<WordNode, 'parts'>): string | undefined {
  const texts = parts.map((part) => {
    if (part.type === 'DoubleQuoted') return textOf(part);
    return 'value' in part ? part.value : undefined;
  });
  return texts.includes(undefined) ? undefined : texts.join('');
}

function shellRefusal({ type, value, replacement }: Record<string, unknown>): string | undefined {
  if (type === 'ArithNumber' && Number(value) >= Number.MAX_SAFE_INTEGER)
    return 'a number above 2^53';
  const parts = type === 'PatternReplacement' ? (replacement as WordNode | null)?.parts : [];
  if (
    parts?.some(
      (it) =>
        /^(Literal|Glob)$/.test(it.type) && (Object(it).value ?? Object(it).pattern).includes('&'),
    )
  )
    return 'an unquoted & in the replacement of a parameter';
}

export function precheck(script: ScriptNode, refuse: Refuse): void {
  const functions = new Set<unknown>();
  visit(script, (node) => {
    if (node.type === 'FunctionDef') functions.add(node.name);
    const feature = shellRefusal(node);
    if (feature) refuse('bash', new Unsupported(feature));
    if (node.type !== 'SimpleCommand') return;
    const { name, args } = node as unknown as SimpleCommandNode;
    const program = name && textOf(name);
    if (!program || functions.has(program)) return;
    if (MISSING.includes(program)) refuse('bash', new Unsupported(program));
    if (
      args.some(({ parts }) =>
        parts.some((it) => it.type === 'Glob' && /[!@+*?]\(/.test(it.pattern)),
      )
    )
      refuse('bash', new Unsupported('an extended glob for files'));
    // A word that is not known yet is taken for a harmless one. The program checks again when it runs.
    const reason = refusalOf(
      program,
      args.map((it) => textOf(it) ?? '1'),
    );
    if (reason) refuse(program, reason);
  });
}

const CHECK = '__check_script';

/**
 * The shell reads the text for `eval`, `source` and `./script` without calling its plugins. This
 * passes the text, or the file's name, through `scriptCheck` on its way there.
 */
export function checkInnerScripts(script: ScriptNode, parser: typeof parse): void {
  const commands: SimpleCommandNode[] = [];
  visit(script, (node) => node.type === 'SimpleCommand' && commands.push(node as never));
  const checked = (kind: string, words: WordNode[]): WordNode => {
    const [outer] = parser(`"$(${CHECK} $? ${kind})"`).statements[0].pipelines[0].commands;
    let inner = outer as SimpleCommandNode;
    visit(outer, (node) => {
      if (node.type === 'SimpleCommand') inner = node as never;
    });
    inner.args.push(...words);
    return Object(outer).name;
  };
  for (const command of commands) {
    const { name, args } = command;
    const program = name && textOf(name);
    if (program === 'eval') command.args = [checked('text', args)];
    else if ((program === '.' || program === 'source') && args[0])
      args[0] = checked('file', [args[0]]);
    else if (name && program?.includes('/')) command.name = checked('file', [name]);
  }
}

/** Prints its words back, and keeps `$?`. Such a script gets no rewrites, so one that needs them is refused. */
export function scriptCheck(parser: typeof parse, refuse: Refuse): Command {
  return {
    name: CHECK,
    async execute([exitCode, kind, ...words], { fs, cwd }) {
      const stdout = words.join(' ');
      try {
        const script = parser(
          kind === 'text' ? stdout : await fs.readFile(fs.resolvePath(cwd, stdout)),
        );
        precheck(script, refuse);
        visit(script, (node) => {
          if (node.type === 'Word' && isForFolders(node as never))
            refuse(
              'bash',
              new Unsupported('a glob that ends in "/", in a script that is not run with `bash`,'),
            );
        });
      } catch {
        // The shell reports a script that cannot be read, when it gets there.
      }
      return { stdout, stderr: '', exitCode: Number(exitCode) };
    },
  };
}

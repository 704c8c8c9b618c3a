/** Looks through a script for what would be refused, so that none of it has run by then. */
import type { ScriptNode, SimpleCommandNode, WordNode } from 'just-bash';
import { visit } from './rewrites.js';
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

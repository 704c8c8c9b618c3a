/** Changes to a script's syntax tree, for what just-bash does not do by itself. */
import type {
  CommandNode,
  parse,
  ScriptNode,
  StatementNode,
  TransformPlugin,
  WordNode,
} from 'just-bash';
import { AFTER_READ } from './corrections.js';
import { OUTPUT_DEVICES, type ShellFiles } from './shell-files.js';
import { type Refuse, Unsupported } from './tools/options.js';

export function visit(node: unknown, see: (node: Record<string, unknown>) => void): void {
  if (typeof node !== 'object' || node === null) return;
  see(node as Record<string, unknown>);
  for (const child of Object.values(node)) visit(child, see);
}

/**
 * A redirection that cannot be opened ends the whole script, unless the shell's look for the target
 * fails first. It reads the operator just before that look, which tells the files what it is for.
 */
function announceRedirections(script: ScriptNode, files: ShellFiles): void {
  visit(script, (node) => {
    const { type, operator } = node;
    if (type !== 'Redirection' || !/^(&?>>?|>\|)$/.test(String(operator))) return;
    const get = () => {
      files.redirecting = true;
      queueMicrotask(() => {
        files.redirecting = false;
      });
      return operator;
    };
    Object.defineProperty(node, 'operator', { get });
  });
}

function decodeAfterRead(script: ScriptNode, parser: typeof parse): void {
  const reads: { commands: unknown[]; at: number }[] = [];
  visit(script, ({ type, commands }) => {
    for (const [at, command] of type === 'Pipeline' ? (commands as CommandNode[]).entries() : []) {
      const parts = command.type === 'SimpleCommand' ? command.name?.parts : undefined;
      if (parts?.length === 1 && Object(parts[0]).value === 'read')
        reads.push({ commands: commands as unknown[], at });
    }
  });
  for (const { commands, at } of reads) {
    const [group] = parser(`{ : && ${AFTER_READ} 0 || ${AFTER_READ} $?; }`).statements[0]
      .pipelines[0].commands;
    Object(group).body[0].pipelines[0].commands = [commands[at]];
    commands[at] = group;
  }
}

export const isForFolders = ({ parts }: WordNode) =>
  parts.some(({ type }) => type === 'Glob') &&
  /\/$/.test(Object(parts.at(-1)).value ?? Object(parts.at(-1)).pattern ?? '');

/** The shell drops the slash that ends a glob, and so would match files too. */
function matchFoldersOnly(script: ScriptNode, parser: typeof parse): void {
  const pipelines: CommandNode[][] = [];
  visit(script, ({ type, commands }) => type === 'Pipeline' && pipelines.push(commands as []));
  let count = 0;
  for (const commands of pipelines) {
    for (const [at, command] of commands.entries()) {
      const { args, words, assignments = [] } = Object(command);
      const lists: WordNode[][] = [args, words, ...assignments.map(({ array }: never) => array)];
      for (const list of lists.filter(Boolean)) {
        for (const word of list.filter(isForFolders)) {
          const found = `__folders${count++}`;
          const [group] = parser(`{ ${found}=()
            for __name in GLOB; do if [[ -d $__name ]]; then ${found}+=("\${__name%/}/"); fi; done
            if [[ \${#${found}[@]} = 0 ]] && ! shopt -q nullglob; then set -f; ${found}=(GLOB); set +f; fi
            : "\${${found}[@]}"; }`).statements[0].pipelines[0].commands;
          visit(group, (node) => {
            if (Object(node.parts)[0]?.value === 'GLOB') node.parts = structuredClone(word.parts);
          });
          const [last] = Object(group).body.at(-1).pipelines;
          word.parts = last.commands[0].args[0].parts;
          last.commands = [commands[at]];
          commands[at] = group;
        }
      }
    }
  }
}

/** Inside a group, a loop or a function, the shell carries on after `set -u` has found a fault. */
function stopAtUnset(node: unknown, state: { on: boolean }): void {
  if (typeof node !== 'object' || node === null) return;
  const { type, name, args, parameter, operation } = Object(node);
  if (type === 'SimpleCommand' && name?.parts[0]?.value === 'set') {
    const words = args.map((it: WordNode) => Object(it.parts[0]).value).join(' ');
    const sign = /(?:^| )([-+])(?:[a-z]*u|[a-z]*o nounset)/.exec(words.split('--')[0])?.[1];
    if (sign) state.on = sign === '-';
  }
  if (type === 'ParameterExpansion' && state.on && !operation && /^\w+$/.test(parameter)) {
    const word = {
      type: 'Word',
      parts: [{ type: 'Literal', value: `${parameter}: unbound variable` }],
    };
    Object(node).operation = { type: 'ErrorIfUnset', word, checkEmpty: false };
  }
  const inner = /^(Subshell|CommandSubstitution)$/.test(type) ? { ...state } : state;
  for (const child of Object.values(node)) stopAtUnset(child, inner);
}

/** The shell computes in 53 bits, and in 32 for operators on bits. A number beyond that is refused. */
function guardArithmetic(script: ScriptNode, refuse: Refuse): void {
  const number = (value: number) => ({ type: 'ArithNumber', value });
  const binary = (left: unknown, operator: string, right: unknown) => ({
    type: 'ArithBinary',
    left,
    operator,
    right,
  });
  const guarded = (value: unknown, bits: number) => {
    const held = { type: 'ArithVariable', name: '__number' };
    const hold = { type: 'ArithAssignment', operator: '=', variable: held.name, value };
    const fits = binary(
      binary(hold, '<', number(2 ** bits)),
      '&&',
      binary(held, '>=', number(-(2 ** bits))),
    );
    // The shell reads this value only if the number does not fit.
    const get = () => refuse('bash', new Unsupported(`arithmetic beyond ${bits} bits`)) ?? 0;
    const alternate = Object.defineProperty({ type: 'ArithNumber' }, 'value', { get });
    return { type: 'ArithTernary', condition: fits, consequent: held, alternate };
  };
  const nodes: Record<string, unknown>[] = [];
  visit(script, (node) => node.type === 'ArithBinary' && nodes.push(node));
  for (const node of nodes) {
    if (node.operator === '<<')
      Object.assign(node, binary(node.left, '*', binary(number(2), '**', node.right)));
    if (/^([&|^]|>>)$/.test(`${node.operator}`))
      Object.assign(node, { left: guarded(node.left, 31), right: guarded(node.right, 31) });
    else if (/^\*+$/.test(`${node.operator}`)) Object.assign(node, guarded({ ...node }, 53));
  }
}

/** The shell holds all output until it ends. This redirects a statement's, so that it is sent at once. */
function streamed(statement: StatementNode, model: StatementNode): StatementNode {
  const [{ commands }, ...more] = statement.pipelines;
  const [only] = commands;
  if (
    more.length === 0 &&
    commands.length === 1 &&
    /^(For|CStyleFor|While|Until)$/.test(only.type)
  ) {
    const loop = only as { body: StatementNode[]; redirections: { operator: string }[] };
    if (loop.redirections.every(({ operator }) => operator === '<'))
      loop.body = loop.body.map((it) => streamed(it, model));
  }
  const wrapper = structuredClone(model);
  Object.assign(wrapper.pipelines[0].commands[0], { body: [statement] });
  return wrapper;
}

export function rewrites(files: ShellFiles, parser: typeof parse, refuse: Refuse): TransformPlugin {
  let outermost = true;
  return {
    name: 'rewrites',
    transform({ ast }) {
      let redirectsItself = false;
      visit(ast, ({ type, value }) => {
        redirectsItself ||= type === 'Literal' && value === 'exec';
      });
      matchFoldersOnly(ast, parser);
      guardArithmetic(ast, refuse);
      stopAtUnset(ast, { on: false });
      decodeAfterRead(ast, parser);
      announceRedirections(ast, files);
      if (outermost && !redirectsItself) {
        const [model] = parser(
          `{ :; } >>${OUTPUT_DEVICES.stdout} 2>>${OUTPUT_DEVICES.stderr}`,
        ).statements;
        ast.statements = ast.statements.map((it) =>
          it.pipelines.length > 0 ? streamed(it, model) : it,
        );
      }
      outermost = false;
      return { ast };
    },
  };
}

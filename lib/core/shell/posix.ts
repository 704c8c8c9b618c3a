/** The wrapper for bash, zsh and sh. It uses only what is built in, and starts no process. */
import { escapeQuotes } from '../../base/command-text.js';
import { readDeclarations } from './declarations.js';
import { asVariables, type Dialect, FOLDER_GONE, type Restored } from './dialect.js';

const quoted = (text: string): string => `'${escapeQuotes(text)}'`;

const ZSH_VARIABLES = `() { emulate -L zsh; local qiming_shell_name
for qiming_shell_name in \${(k)parameters[(R)(scalar|integer)*export*]}; do
  builtin print -r -- "export $qiming_shell_name=\${(qq)\${(P)qiming_shell_name}}"; done
for qiming_shell_name in \${(k)parameters[(I)_?*]}; do [[ $parameters[$qiming_shell_name] != scalar ]] ||
  builtin print -r -- "$qiming_shell_name=\${(qq)\${(P)qiming_shell_name}}"; done; }`;

/** Which shell it is shows only once it runs, as in a container. sh cannot list its functions. */
const CHOOSE_COMMANDS = `if [ -n "\${BASH_VERSION-}" ]; then qiming_shell_own=builtin
qiming_shell_variables='builtin export -p; builtin declare -p "\${!_@}"' qiming_shell_functions='builtin declare -f
! builtin shopt -q extglob || builtin echo qiming_shell_extglob=s'
elif [ -n "\${ZSH_VERSION-}" ]; then qiming_shell_own=builtin
qiming_shell_variables=${quoted(ZSH_VARIABLES)} qiming_shell_functions='builtin typeset -f'
else qiming_shell_own=command qiming_shell_variables='export -p; set' qiming_shell_functions=:; fi`;

/** Once, whether the script ends or exits. With stderr closed, `set -x` shows none of it. */
const SAVE = '{ qiming_shell_status=$?; set +euvx; eval "$qiming_shell_save"; } 2>&-';

function assignments({ variables, mentioned }: Restored): string[] {
  return [
    ...variables.map(([name, variable]) => {
      if (variable?.exported) return `export ${name}=${quoted(variable.value)}`;
      return `unset -v ${name}${variable ? `; ${name}=${quoted(variable.value)}` : ''}`;
    }),
    ...mentioned.map(([name, value]) => `[ -n "\${${name}+set}" ] || ${name}=${quoted(value)}`),
  ];
}

/** bash reads an extended pattern only while extglob is on, and matches it only then, so that carries. */
const definitions = (functions: string): string => `[ -z "\${BASH_VERSION-}" ] || shopt -s extglob
qiming_shell_extglob=u
eval ${quoted(functions)}
[ -z "\${BASH_VERSION-}" ] || builtin shopt -$qiming_shell_extglob extglob`;

function prologue(state: Restored, mark: string): string {
  const end = `\\n${mark}\\n`;
  const print = '"$qiming_shell_own" printf';
  const save = `qiming_shell_save=; { ${print} '%s${end}%s${end}' "$qiming_shell_start" "$qiming_shell_folder"
"$qiming_shell_own" test -d "$PWD" || PWD=; eval "$qiming_shell_variables"; ${print} '${end}%s${end}' "$PWD"
eval "$qiming_shell_functions"; ${print} '${end}'; } >>"$qiming_shell_file"`;
  const gone = `echo ${quoted(FOLDER_GONE)} >&2; printf '${end}-${end.repeat(4)}' >>"$qiming_shell_file"; exit 1`;
  return [
    `qiming_shell_file=$QIMING_SHELL_FILE qiming_shell_start=\${QIMING_SHELL_START-} qiming_shell_newline='\n'`,
    'unset -v QIMING_SHELL_FILE QIMING_SHELL_START',
    state.folder === undefined ? '' : `cd ${quoted(state.folder)} 2>&- || { ${gone}; }`,
    CHOOSE_COMMANDS,
    // The helper has listed the first variables already, where it can.
    '[ -n "$qiming_shell_start" ] || eval "$qiming_shell_variables" >>"$qiming_shell_file"',
    `qiming_shell_folder=$PWD qiming_shell_save=${quoted(save)}`,
    `trap ${quoted(SAVE)} EXIT`,
    `{ :\n${assignments(state).join('\n')}`,
    state.functions && definitions(state.functions),
    ':; } 2>&-',
  ].join('\n');
}

/**
 * Even as data, a value can act. Arithmetic runs `a[$(b)]`, PATH=0 and CDPATH++, a glob brings in
 * such text from a file's name, and an option such as that of `printf -v` sets a variable.
 */
const NOT_PLAIN_WORDS = /[^\w ./:,@%~+\-\x80-\uffff]|(^|[ -])-|\+\+/;

const reading = {
  readVariables: readDeclarations,
  // In braces and in arithmetic a name needs no `$` of its own.
  mention: /\$[#~=^+]*\w+|\$\{[^}]*|\(\(.*/g,
  isInert: (value: string) => !NOT_PLAIN_WORDS.test(value),
};

export const posix: Dialect = {
  wrap(script, state, mark) {
    const { names, variables } = asVariables(prologue(state, mark));
    // All is on one line, from which the shell counts the script's own.
    const word = quoted(/^[-+]/.test(script) ? ` ${script}` : script);
    const line = word.replaceAll('\n', `'"$qiming_shell_newline"'`);
    const restore = `eval "unset -v ${names.join(' ')}; $${names.join('$')}"`;
    return { command: `${restore}; eval ${line}; ${SAVE}; exit "$qiming_shell_status"`, variables };
  },
  ...reading,
};

/** Only the prologue. lib/backends/portable/remember.ts puts the script after it, and saves. */
export const portable: Dialect = {
  wrap(_script, state) {
    const gone = `{ echo ${quoted(FOLDER_GONE)} >&2; exit 1; }`;
    const enter = state.folder === undefined ? '' : `cd ${quoted(state.folder)} || ${gone}`;
    return { command: [enter, ...assignments(state), state.functions].join('\n'), variables: [] };
  },
  ...reading,
};

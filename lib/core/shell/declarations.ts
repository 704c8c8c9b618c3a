/** Reads the variables that `export -p`, `declare -p` and `set` print, without running anything. */
import type { Variable } from './dialect.js';

const PART = /(\s)|'([^']*)'|"((?:[^"\\]|\\.)*)"|\$'((?:[^'\\]|\\.)*)'|\\(.)|([^\s'"\\$]+|\$)/sy;
const CONTROLS: Record<string, string> = {
  a: '\x07',
  b: '\b',
  e: '\x1b',
  E: '\x1b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
};

/** The inside of `$'...'`, where numbers stand for bytes. */
function unescaped(text: string): string {
  return text.replace(/((?:\\[0-7]{1,3})+)|\\(.)/gs, (_, numbers?: string, letter = '') => {
    if (numbers === undefined) return CONTROLS[letter] ?? letter;
    const bytes = numbers.split('\\').slice(1);
    return Buffer.from(bytes.map((byte) => Number.parseInt(byte, 8))).toString();
  });
}

/** The words of each line. It stops at a quote that is never closed. */
function* linesOf(text: string): Generator<string[]> {
  const pattern = new RegExp(PART);
  let words = [''];
  for (let part = pattern.exec(text); part; part = pattern.exec(text)) {
    const [, space, single, double, dollar, escaped, plain] = part;
    if (space === '\n') {
      yield words;
      words = [''];
    } else if (space) {
      words.push('');
    } else {
      words[words.length - 1] +=
        double?.replace(/\\([$`"\\\n])/g, '$1') ??
        (dollar === undefined ? (single ?? escaped ?? plain) : unescaped(dollar));
    }
  }
}

/**
 * Gives the exported variables, and the others whose names start with "_". Functions keep their own
 * notes in those, as `deactivate` keeps the old PATH. Arrays are left out.
 */
export function readDeclarations(text: string): Map<string, Variable> {
  const variables = new Map<string, Variable>();
  for (const words of linesOf(`${text}\n`)) {
    const flags = words.length > 2 ? words[1] : '';
    const [, name, value] =
      /^([A-Za-z_]\w*)=(.*)$/s.exec(words[Math.min(words.length - 1, 2)]) ?? [];
    const exported = words[0] === 'export' || flags.includes('x');
    if (name === undefined || /[aA]/.test(flags)) continue;
    if (exported || (name[0] === '_' && !variables.has(name)))
      variables.set(name, { value, exported });
  }
  return variables;
}

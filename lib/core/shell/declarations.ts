/** Reads the variables that `export -p`, `declare -p` and `set` print, without running anything. */
import { MAX_PARTS, type Variable } from './dialect.js';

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

const BACKSLASH = 0x5c;
const ZERO = 0x30;

/** The inside of `$'...'`, where numbers stand for bytes. */
function unescaped(text: string): string {
  const bytes = Buffer.from(text);
  const isOctal = (at: number) => bytes[at] >= ZERO && bytes[at] < ZERO + 8;
  let length = 0;
  for (let at = 0; at < bytes.length; ) {
    let byte = bytes[at++];
    if (byte === BACKSLASH && isOctal(at)) {
      byte = 0;
      for (const end = at + 3; at < end && isOctal(at); ) byte = byte * 8 + bytes[at++] - ZERO;
    } else if (byte === BACKSLASH) {
      byte = bytes[at++];
      byte = CONTROLS[String.fromCharCode(byte)]?.charCodeAt(0) ?? byte;
    }
    bytes[length++] = byte;
  }
  return bytes.toString('utf8', 0, length);
}

/** The words of each line. It stops at a quote that is never closed. */
function linesOf(text: string): string[][] | undefined {
  const pattern = new RegExp(PART);
  const lines: string[][] = [];
  let words = [''];
  let parts = 0;
  for (let part = pattern.exec(text); part; part = pattern.exec(text)) {
    if (++parts > MAX_PARTS) return undefined;
    const [, space, single, double, dollar, escaped, plain] = part;
    if (space === '\n') {
      lines.push(words);
      words = [''];
    } else if (space) {
      words.push('');
    } else {
      words[words.length - 1] +=
        double?.replace(/\\([$`"\\\n])/g, '$1') ??
        (dollar === undefined ? (single ?? escaped ?? plain) : unescaped(dollar));
    }
  }
  return lines;
}

/**
 * Gives the exported variables, and the others whose names start with "_". Functions keep their own
 * notes in those, as `deactivate` keeps the old PATH. Arrays are left out.
 */
export function readDeclarations(text: string): Map<string, Variable> | undefined {
  const lines = linesOf(`${text}\n`);
  if (!lines) return undefined;
  const variables = new Map<string, Variable>();
  for (const words of lines) {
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

import { compare } from '../text.js';
import { linesOf, type Tool } from './call.js';
import { Options, Unsupported } from './options.js';

const OPTIONS = `b|ignore-leading-blanks d|dictionary-order f|ignore-case g|general-numeric-sort
  h|human-numeric-sort n|numeric-sort r|reverse V|version-sort k|key= t|field-separator= u|unique
  s|stable o|output= c|check C z|zero-terminated`;
const KEY = /^([1-9]\d*)(?:\.(\d+))?([bdfghnrV]*)(?:,(\d+)(?:\.(\d+))?([bdfghnrV]*))?$/;

type Order = (a: string, b: string) => number;

const numberOf = (text: string) => Number(/^[ \t]*-?(\d+\.?\d*|\.\d+)/.exec(text)?.[0] ?? 0);
const by =
  (measure: (text: string) => number): Order =>
  (a, b) =>
    measure(a) - measure(b) || 0;

function byNumber(a: string, b: string): number {
  const whole = (text: string) => BigInt(/^[ \t]*-?\d+/.exec(text)?.[0] ?? 0);
  return numberOf(a) - numberOf(b) || Number(whole(a) - whole(b));
}

/** Runs of digits count as numbers. Letters come before other marks, and "~" before the end. */
function byVersion(a: string, b: string): number {
  const rank = (it: string) =>
    it === '~' ? '\0' : /[a-z]/i.test(it) ? it : String.fromCharCode(it.charCodeAt(0) + 256);
  const keyOf = (text: string) =>
    `${text.replace(/(\D*)(\d*)/g, (all, marks, digits) => all && `${Array.from(marks as string, rank).join('')}\x01${digits.padStart(40, '0')}`)}\x01`;
  const stemOf = (text: string) => text.replace(/(?<=.)(\.[a-z~][a-z\d~]*)*$/i, '');
  const hidden = by((it) => (it === '' ? 0 : it[0] === '.' ? 1 : 2));
  return hidden(a, b) || compare(keyOf(stemOf(a)), keyOf(stemOf(b))) || compare(keyOf(a), keyOf(b));
}

const bySuffix = by(
  (it) =>
    Math.sign(numberOf(it)) *
    ' KMGTPE'.indexOf(/^[ \t]*-?[\d.]+([kKMGTPE])/.exec(it)?.[1].toUpperCase() ?? ' '),
);
const ORDERS: Record<string, Order> = {
  n: byNumber,
  g: by((it) => (Number.isNaN(Number.parseFloat(it)) ? -Infinity : Number.parseFloat(it))),
  h: (a, b) => bySuffix(a, b) || byNumber(a, b),
  V: byVersion,
};

function keyOf(source: string, options: Options): { of(line: string): string; order: Order } {
  const [, field, from = 1, startFlags, lastField, to, endFlags = ''] = KEY.exec(source) ?? [];
  if (!field) throw new Unsupported(`the key ${source}`);
  const shared = [...'bdfghnrV'].filter((it) => options.has(it)).join('');
  const [first, last] = startFlags + endFlags ? [startFlags, endFlags] : [shared, shared];
  const flags = first + last;
  const separator = options.get('t')?.replace('\\0', '\0');
  if (separator !== undefined && separator.length !== 1)
    throw new Error('the separator must be one character');
  const order = ORDERS[/[nghV]/.exec(flags)?.[0] ?? ''] ?? compare;
  return {
    order: flags.includes('r') ? (a, b) => order(b, a) : order,
    of(line) {
      const fields = separator
        ? line.split(separator)
        : (line.match(/[ \t]*[^ \t]+|[ \t]+/g) ?? []);
      const endOf = (count: number) => fields.slice(0, count).join(separator ?? '').length;
      const startOf = (number: number, modes: string) => {
        const at = endOf(number - 1) + (separator && number > 1 ? 1 : 0);
        return modes.includes('b') ? at + line.slice(at).search(/[^ \t]|$/) : at;
      };
      const end = Number(to)
        ? startOf(Number(lastField), last) + Number(to)
        : endOf(Number(lastField ?? Infinity));
      const key = line.slice(startOf(Number(field), first) + Number(from) - 1, end);
      const kept = flags.includes('d') ? key.replace(/[^a-z\d \t]/gi, '') : key;
      return flags.includes('f') ? kept.replace(/[a-z]+/g, (it) => it.toUpperCase()) : kept;
    },
  };
}

export const sort: Tool = (args) => {
  const options = new Options(OPTIONS, args);
  const keys = (options.has('k') ? options.all('k') : ['1']).map((it) => keyOf(it, options));
  const [end, unique] = [options.has('z') ? '\0' : '\n', options.has('u')];
  const lastResort = options.has('u', 's') ? 0 : options.has('r') ? -1 : 1;
  type Row = { line: string; values: string[] };
  const order = (a: Row, b: Row) =>
    keys.reduce((found, key, at) => found || key.order(a.values[at], b.values[at]), 0) ||
    lastResort * compare(a.line, b.line);
  return async (call) => {
    const files: string[][] = [];
    await call.inputs(options.operands, (text) => files.push(linesOf(text, end)));
    if (call.exitCode !== 0) return;
    const rows = files.flat().map((line) => ({ line, values: keys.map((key) => key.of(line)) }));
    if (options.has('c', 'C')) {
      const wrong = rows.find((it, at) => at > 0 && order(rows[at - 1], it) > (unique ? -1 : 0));
      return wrong && call.fail(`disorder: ${wrong.line}`);
    }
    const kept = rows
      .sort(order)
      .filter((it, at) => !unique || at === 0 || order(rows[at - 1], it) !== 0);
    await call.write(
      options.get('o') ?? '/dev/stdout',
      kept.map(({ line }) => line + end).join(''),
    );
  };
};

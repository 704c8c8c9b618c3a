/** C's backslash escapes and `%` conversions, for printf, awk and others. */
import { decode, encode, fromByte } from '../text.js';
import { Unsupported } from './options.js';

export const CONTROLS: Record<string, string> = {
  a: '\x07',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
};

/** `plain` lists the characters that lose the backslash before them. Others keep it. */
export function unescaped(text: string, plain = '\\"'): string {
  const escapes = /\\(?:([0-7]{1,3})|x([\da-fA-F]{1,2})|(u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8})|(.))/gs;
  const result = text.replace(escapes, (all, octal, hex, wide, letter) => {
    if (wide) return String.fromCodePoint(Number.parseInt(wide.slice(1), 16));
    if (!letter) return fromByte(Number.parseInt(octal ?? hex, octal ? 8 : 16) & 0xff);
    if (plain.includes(letter)) return letter;
    return { ...CONTROLS, b: '\b', e: '\x1b' }[letter as string] ?? all;
  });
  return decode(encode(result));
}

/** JavaScript rounds an exact half up, and C to the even digit. */
function halfToEven(rounded: string, exact: string): string {
  const [digits, power] = exact.split('e');
  const kept = digits.slice(0, rounded.split('e')[0].length);
  const isTie = /^\.?50*$/.test(digits.slice(kept.length)) && /[02468]$/.test(kept);
  return isTie ? kept + (power ? `e${power}` : '') : rounded;
}

function fixed(size: number, digits: number): string {
  if (size >= 1e21) return BigInt(size) + (0).toFixed(digits).slice(1);
  return halfToEven(size.toFixed(digits), size.toFixed(100));
}

function exponential(size: number, digits: number): string {
  const text = halfToEven(size.toExponential(digits), size.toExponential(100));
  return text.replace(/(?<=e.)\d$/, '0$&');
}

function real(size: number, letter: string, digits = 6): string {
  if (!Number.isFinite(size)) return Number.isNaN(size) ? 'nan' : 'inf';
  if (letter !== 'g') return (letter === 'f' ? fixed : exponential)(size, digits);
  const decimals = Math.max(digits - 1, 0);
  const long = exponential(size, decimals);
  const power = Number(long.split('e')[1]);
  const text = power < -4 || power > decimals ? long : fixed(size, decimals - power);
  return text.replace(/(\.\d*?)0*(?=e|$)/, (_, kept) => (kept === '.' ? '' : kept));
}

/** Gives the next argument, as the conversion with this letter needs it. */
export type Arguments = (letter: string) => string | number | bigint;

const CONVERSION = /%([-+ #0']*)(\*|\d*)(?:\.(\*|\d*))?[lh]*(.?)/gs;

export function format(template: string, next: Arguments): string {
  return template.replace(CONVERSION, (all, flags: string, wide, precise, letter: string) => {
    if (letter === '%') return letter;
    if (!/[diuoxXfFeEgGsbc]/.test(letter) || (flags.includes('#') && !/[oxX]/.test(letter)))
      throw new Unsupported(`the format ${all}`);
    const width = Number(wide === '*' ? next('d') : wide);
    const digits = precise === undefined ? precise : Number(precise === '*' ? next('d') : precise);
    const value = next(letter);
    let [prefix, body, zeros] = ['', '', false];
    if (typeof value === 'string') body = value.slice(0, digits);
    else {
      const sign = value < 0 ? '-' : (/\+/.exec(flags) ?? / /.exec(flags) ?? [''])[0];
      zeros = flags.includes('0');
      if (/[feg]/i.test(letter))
        [prefix, body] = [sign, real(Math.abs(Number(value)), letter.toLowerCase(), digits)];
      else {
        const whole = typeof value === 'bigint' ? value : BigInt(Math.trunc(value));
        const base = { o: 8, x: 16, X: 16 }[letter] ?? 10;
        if (/[di]/.test(letter))
          [prefix, body] = [whole || value >= 0 ? sign : '', `${whole}`.replace('-', '')];
        else body = BigInt.asUintN(64, whole).toString(base);
        if (flags.includes('#') && whole) prefix = base === 8 ? '0' : `0${letter}`;
        body = body.padStart(digits ?? 0, '0');
        zeros &&= digits === undefined;
      }
      if (/[A-Z]/.test(letter)) body = body.toUpperCase();
    }
    const room = Math.max(0, Math.abs(width) - encode(prefix + body).length);
    if (flags.includes('-') || width < 0) return prefix + body + ' '.repeat(room);
    return zeros ? prefix + '0'.repeat(room) + body : ' '.repeat(room) + prefix + body;
  });
}

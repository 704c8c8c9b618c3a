/** Reads a script of GNU sed. */
import { fromByte } from '../text.js';
import { CONTROLS } from './format.js';
import { Unsupported } from './options.js';
import { BRACKET, Pattern, type Syntax, translate } from './pattern.js';

/** A pattern of null stands for the one that was used last. */
export type Address =
  | { kind: 'line'; line: number; step?: number }
  | { kind: 'more'; count: number }
  | { kind: 'last' }
  | { kind: 'match'; pattern: Pattern | null };

export interface Step {
  from?: Address;
  to?: Address;
  negated: boolean;
  letter: string;
  /** The text, label, file or exit code that follows the letter. */
  text: string;
  /** Where a branch leads, or where a block ends. */
  target?: number;
  letters?: Map<string, string>;
  change?: {
    pattern: Pattern | null;
    replacement: (groups: string[]) => string;
    first: number;
    all: boolean;
    prints: boolean;
  };
}

const ESCAPE = String.raw`\\(?:x[\da-fA-F]{1,2}|o[0-7]{1,3}|d\d{1,3}|.)`;

function plain(text: string): string {
  return text.replace(RegExp(ESCAPE, 'gs'), (it) => {
    if (it === '\\c') throw new Unsupported(it);
    if (it.length === 2) return CONTROLS[it[1]] ?? it[1];
    return fromByte(Number.parseInt(it.slice(2), { x: 16, o: 8 }[it[1]] ?? 10) & 0xff);
  });
}

function replacementOf(source: string): (groups: string[]) => string {
  const parts = (source.match(RegExp(`${ESCAPE}|&|[^\\\\&]+`, 'gs')) ?? []).map((token) => {
    if (/^(&|\\\d)$/.test(token)) return Number(token[1] ?? 0);
    return /^\\[ULEul]$/.test(token) ? { mode: token[1] } : plain(token);
  });
  const recase = (text: string, mode: string) =>
    mode === 'E' ? text : /u/i.test(mode) ? text.toUpperCase() : text.toLowerCase();
  return (groups) => {
    let [result, lasting, once] = ['', 'E', 'E'];
    for (const part of parts) {
      if (typeof part !== 'object') {
        const text = recase(typeof part === 'number' ? (groups[part] ?? '') : part, lasting);
        result += recase(text.slice(0, 1), once) + text.slice(1);
        if (text) once = 'E';
      } else if (/[ul]/.test(part.mode)) once = part.mode;
      else lasting = part.mode;
    }
    return result;
  };
}

export function parseScript(script: string, syntax: Syntax): Step[] {
  let at = 0;
  const take = (source: string): string => {
    const expression = RegExp(source, 'ys');
    expression.lastIndex = at;
    const found = expression.exec(script)?.[0] ?? '';
    at += found.length;
    return found;
  };
  const invalid = (problem: string) => new Error(`-e expression, char ${at}: ${problem}`);

  function delimited(end: string, isPattern = false): string {
    let text = '';
    while (script[at] !== end) {
      const token = take(`${isPattern ? `${BRACKET}|` : ''}\\\\.|[^\\n]`);
      if (!token) throw invalid('unterminated command');
      text += token === `\\${end}` && (isPattern || end !== '&') ? end : token;
    }
    at++;
    return text;
  }

  function patternOf(source: string, flags: string): Pattern | null {
    const modes = (/i/i.test(flags) ? 'i' : '') + (/m/i.test(flags) ? 'm' : '');
    return source ? new Pattern(translate(source, syntax, 'sed'), modes) : null;
  }

  function address(): Address | undefined {
    const start = take('\\d+(~\\d+)?|\\+\\d+|\\$|/|\\\\.|~');
    if (start === '~') throw new Unsupported('an address like 1,~4');
    if (start === '' || start === '$') return start ? { kind: 'last' } : undefined;
    if (start[0] === '+') return { kind: 'more', count: Number(start) };
    const [line, step] = start.split('~').map(Number);
    if (/^\d/.test(start)) return { kind: 'line', line, step };
    return { kind: 'match', pattern: patternOf(delimited(start.slice(-1), true), take('[IM]*')) };
  }

  function substitution(step: Step): void {
    const end = take('.');
    const [source, replacement] = [delimited(end, true), delimited(end)];
    const flags = take('[gpiImMe\\d \\t]*');
    if (flags.includes('e')) throw new Unsupported('the flag e');
    if (take('w\\s*')) step.text = take('[^\\n]*');
    const pattern = patternOf(source, flags);
    const groups = pattern ? (RegExp(`${pattern.source}|`, 'u').exec('') ?? []).length : 10;
    for (const [, digit] of replacement.matchAll(/\\(.)/gs))
      if (Number(digit) >= groups) throw invalid(`invalid reference \\${digit}`);
    const first = Number(/\d+/.exec(flags) ?? 1);
    if (first === 0) throw invalid('a match cannot have the number 0');
    const [all, prints] = [flags.includes('g'), flags.includes('p')];
    step.change = { pattern, replacement: replacementOf(replacement), first, all, prints };
  }

  const steps: Step[] = [];
  const open: Step[] = [];
  for (take('([\\s;]|#[^\\n]*)*'); at < script.length; take('([\\s;]|#[^\\n]*)*')) {
    const from = address();
    const to = from && take('\\s*,\\s*') ? address() : undefined;
    const negated = take('[ \\t!]*').includes('!');
    const step: Step = { from, to, negated, letter: take('.'), text: '' };
    const { letter } = step;
    if (from?.kind === 'line' && !from.line && !from.step && to?.kind !== 'match')
      throw invalid('invalid usage of line address 0');
    steps.push(step);
    take(/[sy]/.test(letter) ? '' : '[ \\t]*');
    if (letter === 's') substitution(step);
    else if (letter === 'y') {
      const end = take('.');
      const [old, fresh] = [[...plain(delimited(end))], [...plain(delimited(end))]];
      if (old.length !== fresh.length) throw invalid("strings for 'y' differ in length");
      step.letters = new Map(old.map((it, index) => [it, fresh[index]]));
    } else if (/[aic]/.test(letter)) {
      if (at === script.length) throw invalid("expected \\ after 'a', 'c' or 'i'");
      take('\\\\([ \\t]*\\n)?');
      if (at < script.length)
        step.text = `${plain(take('(\\\\.|[^\\n])*').replace(/(?<!\\)\\$/, ''))}\n`;
    } else if (/[:btT]/.test(letter)) step.text = take('[^\\s;}]*');
    else if (/[rw]/.test(letter)) step.text = take('[^\\n]*');
    else if (/[qQ]/.test(letter)) step.text = take('\\d*');
    else if (letter === '{') open.push(step);
    else if (letter === '}' && open.length > 0) (open.pop() as Step).target = steps.length;
    else if (/[eRWv]/.test(letter)) throw new Unsupported(`the command ${letter}`);
    else if (!/[=dDFgGhHlnNpPxz]/.test(letter)) throw invalid(`unknown command: '${letter}'`);
    take('[ \\t]*');
    if (!/[{:]/.test(letter) && !/[\n;}#]/.test(script[at] ?? ';'))
      throw invalid('extra characters after command');
  }
  if (open.length > 0) throw invalid("unmatched '{'");
  for (const step of steps.filter(({ letter }) => /[btT]/.test(letter))) {
    const label = steps.findIndex(({ letter, text }) => letter === ':' && text === step.text);
    if (step.text && label < 0) throw invalid(`can't find label '${step.text}'`);
    step.target = step.text ? label : steps.length;
  }
  return steps;
}

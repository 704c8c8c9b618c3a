/** awk's values, its variables and the fields of the current record. */
import { compare } from '../text.js';
import { format } from './format.js';
import { Pattern, translate } from './pattern.js';

/** Text from the input is boxed: it compares as a number if it looks like one. Unset is undefined. */
export type Value = number | string | { input: string } | undefined;
export type Variable = { value?: Value; table?: Map<string, Value> };
export type Place = { get(): Value; set(value: Value): void };

const NUMBER = /^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*/i;
const DEFAULTS = {
  FS: ' ',
  OFS: ' ',
  RS: '\n',
  ORS: '\n',
  SUBSEP: '\x1c',
  CONVFMT: '%.6g',
  OFMT: '%.6g',
  NR: 0,
  FNR: 0,
  RSTART: 0,
  RLENGTH: -1,
};

export function toNumber(value: Value): number {
  if (typeof value === 'number') return value;
  return Number(NUMBER.exec(typeof value === 'object' ? value.input : (value ?? ''))?.[0] ?? 0);
}

export const isNumeric = (value: Value) =>
  typeof value === 'object'
    ? NUMBER.exec(value.input)?.[0] === value.input
    : typeof value !== 'string';

export const isTrue = (value: Value) =>
  isNumeric(value)
    ? toNumber(value) !== 0
    : (typeof value === 'object' ? value.input : value) !== '';

export class Memory {
  /** The parameters of the function that is running. */
  locals = new Map<string, Variable>();
  readonly #globals = new Map<string, Variable>(
    Object.entries(DEFAULTS).map(([name, value]) => [name, { value }]),
  );
  readonly #patterns = new Map<string, Pattern>();
  #record: Value = '';
  #fields: Value[] = [];

  variable(name: string): Variable {
    const found = this.locals.get(name) ?? this.#globals.get(name);
    if (!found) this.#globals.set(name, {});
    return found ?? this.variable(name);
  }

  table(name: string): Map<string, Value> {
    const variable = this.variable(name);
    variable.table ??= new Map();
    return variable.table;
  }

  get(name: string): Value {
    return name === 'NF' ? this.#fields.length : this.variable(name).value;
  }

  set(name: string, value: Value): void {
    if (name === 'NF') this.#resize(toNumber(value));
    else this.variable(name).value = value;
  }

  text(value: Value, template = 'CONVFMT'): string {
    if (typeof value !== 'number') return typeof value === 'object' ? value.input : (value ?? '');
    return Number.isInteger(value)
      ? `${BigInt(value)}`
      : format(this.setting(template), () => value);
  }

  setting(name: string): string {
    return this.text(this.get(name));
  }

  order(a: Value, b: Value): number {
    return isNumeric(a) && isNumeric(b)
      ? toNumber(a) - toNumber(b)
      : compare(this.text(a), this.text(b));
  }

  field(index: number): Value {
    if (index < 0) throw new Error(`there is no field ${index}`);
    return index === 0 ? this.#record : (this.#fields[index - 1] ?? { input: '' });
  }

  setField(index: number, value: Value): void {
    if (index === 0) {
      const text = this.text(value);
      this.#record = { input: text };
      const lines = this.setting('RS') ? [text] : text.split('\n');
      this.#fields = lines.flatMap((it) =>
        this.split(it, this.setting('FS')).map((input) => ({ input })),
      );
    } else {
      this.#fields[index - 1] = value;
      this.#resize(this.#fields.length);
    }
  }

  pattern(source: string, translated = false): Pattern {
    const key = translated ? source : translate(source, 'extended', 'awk');
    const pattern = this.#patterns.get(key) ?? new Pattern(key);
    this.#patterns.set(key, pattern);
    return pattern;
  }

  split(text: string, separator: string | Pattern): string[] {
    if (separator === ' ') return text.match(/[^ \t\n]+/g) ?? [];
    if (text === '' || separator === '') return [...text];
    if (typeof separator === 'string' && separator.length === 1) return text.split(separator);
    const parts: string[] = [];
    let from = 0;
    for (const { start, end } of (typeof separator === 'string'
      ? this.pattern(separator)
      : separator
    ).matches(text)) {
      if (end === start) continue;
      parts.push(text.slice(from, start));
      from = end;
    }
    return [...parts, text.slice(from)];
  }

  #resize(length: number): void {
    this.#fields = Array.from({ length }, (_, at) => this.#fields[at] ?? { input: '' });
    this.#record = { input: this.#fields.map((it) => this.text(it)).join(this.setting('OFS')) };
  }
}

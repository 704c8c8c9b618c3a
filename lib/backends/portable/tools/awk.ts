import { type AwkProgram, awkString, type Node, parseProgram } from './awk-program.js';
import { Streams } from './awk-streams.js';
import {
  isNumeric,
  isTrue,
  Memory,
  type Place,
  toNumber,
  type Value,
  type Variable,
} from './awk-values.js';
import type { Call, Tool } from './call.js';
import { format } from './format.js';
import { Options } from './options.js';
import type { Pattern } from './pattern.js';

const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / divisor(b),
  '%': (a, b) => a % divisor(b),
  '^': (a, b) => a ** b,
};
const COMPARISONS: Record<string, (order: number) => boolean> = {
  '<': (it) => it < 0,
  '<=': (it) => it <= 0,
  '==': (it) => it === 0,
  '!=': (it) => it !== 0,
  '>=': (it) => it >= 0,
  '>': (it) => it > 0,
};
const { sin, cos, atan2, exp, log, sqrt, trunc, random } = Math;
const MATH: Record<string, (a: number, b: number) => number> = {
  sin,
  cos,
  atan2,
  exp,
  log,
  sqrt,
  int: trunc,
  rand: random,
  srand: () => 0,
  fflush: () => 0,
};
const RECORD: Node = { kind: '$', text: '', parts: [{ kind: 'number', text: '0', parts: [] }] };
const MOST_CALLS = 10_000;

function divisor(value: number): number {
  if (value === 0) throw new Error('division by zero');
  return value;
}

/** How a statement ended, if not in the plain way. A function throws `exit` and `next`. */
type Jump = { kind: string; value?: Value } | undefined;

class Interpreter {
  readonly memory = new Memory();
  readonly streams: Streams;
  #depth = 0;

  constructor(
    readonly program: AwkProgram,
    readonly call: Call,
  ) {
    this.streams = new Streams(this.memory, call);
  }

  async run(): Promise<void> {
    const { BEGIN, END, rules } = this.program;
    const exits = (work: Promise<Jump>) =>
      work.then(
        (jump) => jump?.kind === 'exit',
        (thrown) => (thrown instanceof Error ? Promise.reject(thrown) : thrown.kind === 'exit'),
      );
    const inRange = new Set<unknown>();
    let ended = (await exits(this.#all(BEGIN))) || rules.length + END.length === 0;
    while (!ended) {
      const record = await this.streams.next();
      if (record === undefined) break;
      this.memory.setField(0, record);
      ended = await exits(this.#applyRules(inRange));
    }
    await exits(this.#all(END));
    await this.streams.closeAll();
  }

  async #applyRules(inRange: Set<unknown>): Promise<Jump> {
    for (const rule of this.program.rules) {
      if (rule.from && !inRange.has(rule) && !isTrue(await this.#value(rule.from))) continue;
      if (rule.to && isTrue(await this.#value(rule.to))) inRange.delete(rule);
      else if (rule.to) inRange.add(rule);
      const jump = await this.#execute(rule.action);
      if (jump) return jump;
    }
  }

  async #all(statements: Node[]): Promise<Jump> {
    for (const statement of statements) {
      const jump = await this.#execute(statement);
      if (jump) return jump;
    }
  }

  async #execute(node: Node): Promise<Jump> {
    const { memory } = this;
    const { kind, text, parts } = node;
    const [a, b, c, body] = parts;
    switch (kind) {
      case 'block':
        return this.#all(parts);
      case 'if':
        return this.#execute(isTrue(await this.#value(a)) ? b : c);
      case 'loop':
        await this.#execute(a);
        for (let forced = text === 'do'; forced || isTrue(await this.#value(b)); forced = false) {
          const jump = await this.#execute(body);
          if (jump && jump.kind !== 'continue') return jump.kind === 'break' ? undefined : jump;
          await this.#execute(c);
        }
        return;
      case 'each':
        for (const input of [...memory.table(b.text).keys()]) {
          memory.set(a.text, input);
          const jump = await this.#execute(c);
          if (jump && jump.kind !== 'continue') return jump.kind === 'break' ? undefined : jump;
        }
        return;
      case 'print':
      case 'printf': {
        const values = await this.#values(a.parts.length > 0 ? a.parts : [RECORD]);
        const line =
          kind === 'printf'
            ? this.#format(values)
            : values.map((it) => memory.text(it, 'OFMT')).join(memory.setting('OFS')) +
              memory.setting('ORS');
        if (b) await this.streams.write(await this.#text(b), text, line);
        else this.call.print(line);
        return;
      }
      case 'delete':
        if (a.kind === 'name') memory.table(a.text).clear();
        else memory.table(a.text).delete(await this.#text(a.parts[0]));
        return;
      case 'exit':
        if (a) this.call.exitCode = toNumber(await this.#value(a)) & 0xff;
        return { kind };
      case 'nextfile':
        this.streams.skipFile();
        return { kind };
      case 'next':
      case 'break':
      case 'continue':
      case 'return':
        return { kind, value: a && (await this.#value(a)) };
      default:
        await this.#value(node);
    }
  }

  async #place({ kind, text, parts: [part] }: Node): Promise<Place> {
    const { memory } = this;
    if (kind === 'name') return { get: () => memory.get(text), set: (it) => memory.set(text, it) };
    if (kind === '$') {
      const index = trunc(toNumber(await this.#value(part)));
      return { get: () => memory.field(index), set: (it) => memory.setField(index, it) };
    }
    if (kind !== 'element') throw new Error('only a variable or a field can be assigned to');
    const [key, table] = [await this.#text(part), memory.table(text)];
    if (!table.has(key)) table.set(key, undefined);
    return { get: () => table.get(key), set: (it) => table.set(key, it) };
  }

  async #text(node: Node): Promise<string> {
    return this.memory.text(await this.#value(node));
  }

  async #values(nodes: Node[]): Promise<Value[]> {
    const values: Value[] = [];
    for (const node of nodes) values.push(await this.#value(node));
    return values;
  }

  async #pattern(node: Node): Promise<Pattern> {
    const isConstant = node.kind === 'regex';
    return this.memory.pattern(isConstant ? node.text : await this.#text(node), isConstant);
  }

  async #value(node: Node): Promise<Value> {
    const { memory } = this;
    const { kind, text, parts } = node;
    const [a, b, c] = parts;
    switch (kind) {
      case 'number':
        return Number(text);
      case 'string':
        return text;
      case 'name':
        return memory.get(text);
      case '$':
      case 'element':
        return (await this.#place(node)).get();
      case 'regex':
        return Number(memory.pattern(text, true).test(memory.text(memory.field(0))));
      case 'group':
        return this.#value(a);
      case 'list':
      case 'join':
        return (await this.#values(parts))
          .map((it) => memory.text(it))
          .join(kind === 'list' ? memory.setting('SUBSEP') : '');
      case 'assign': {
        const [value, place] = [await this.#value(b), await this.#place(a)];
        place.set(text ? ARITHMETIC[text](toNumber(place.get()), toNumber(value)) : value);
        return place.get();
      }
      case 'step': {
        const place = await this.#place(a);
        const before = toNumber(place.get());
        place.set(ARITHMETIC[text](before, 1));
        return before;
      }
      case 'sign': {
        const value = await this.#value(a);
        return text === '!' ? Number(!isTrue(value)) : ARITHMETIC[text](0, toNumber(value));
      }
      case '?':
        return this.#value(isTrue(await this.#value(a)) ? b : c);
      case '&&':
        return Number(isTrue(await this.#value(a)) && isTrue(await this.#value(b)));
      case '||':
        return Number(isTrue(await this.#value(a)) || isTrue(await this.#value(b)));
      case 'in':
        return Number(memory.table(b.text).has(await this.#text(a)));
      case '~':
      case '!~':
        return Number((await this.#pattern(b)).test(await this.#text(a)) === (kind === '~'));
      case 'getline': {
        const input = await (b
          ? this.streams.read(await this.#text(b), text === '|')
          : this.streams.next());
        if (typeof input !== 'string') return input === null ? -1 : 0;
        (await this.#place(a)).set({ input });
        return 1;
      }
      case 'call':
        return this.#callFunction(node);
      case 'builtIn':
        return this.#builtIn(node);
    }
    const [left, right] = [await this.#value(a), await this.#value(b)];
    return (
      ARITHMETIC[kind]?.(toNumber(left), toNumber(right)) ??
      Number(COMPARISONS[kind](memory.order(left, right)))
    );
  }

  async #callFunction({ text, parts }: Node): Promise<Value> {
    const { memory } = this;
    const { parameters, body } = this.program.functions.get(text) as {
      parameters: string[];
      body: Node;
    };
    const [outer, locals] = [memory.locals, new Map<string, Variable>()];
    for (const [at, name] of parameters.entries()) {
      const value = parts[at] && (await this.#value(parts[at]));
      // A name that has no value may be an array, and arrays are shared.
      const mayBeTable = parts[at]?.kind === 'name' && value === undefined;
      locals.set(name, mayBeTable ? { table: memory.table(parts[at].text) } : { value });
    }
    if (++this.#depth > MOST_CALLS) throw new Error(`more than ${MOST_CALLS} nested calls`);
    memory.locals = locals;
    const jump = await this.#execute(body).finally(() => {
      memory.locals = outer;
      this.#depth--;
    });
    if (jump && jump.kind !== 'return') throw jump;
    return jump?.value;
  }

  #format([template, ...values]: Value[]): string {
    return format(this.memory.text(template), (letter) => {
      if (values.length === 0) throw new Error('not enough arguments for the format');
      const value = values.shift();
      if (letter === 's') return this.memory.text(value);
      if (letter !== 'c') return toNumber(value);
      return isNumeric(value)
        ? String.fromCodePoint(trunc(toNumber(value)))
        : ([...this.memory.text(value)][0] ?? '');
    });
  }

  async #builtIn({ text: name, parts }: Node): Promise<Value> {
    const { memory } = this;
    const [a = RECORD, b, c] = parts;
    const sizeOf = (text: string) => [...text].length;
    if (name === 'sub' || name === 'gsub') {
      const [pattern, template, place] = [
        await this.#pattern(a),
        await this.#text(b),
        await this.#place(c ?? RECORD),
      ];
      let count = 0;
      const make = ([found]: string[], nth: number) => {
        count = nth;
        return template.replace(/\\([\\&])|&/g, (_, plain) => plain ?? found);
      };
      const result = pattern.replace(memory.text(place.get()), make, name === 'sub' ? 1 : Infinity);
      if (count > 0) place.set(result);
      return count;
    }
    if (name === 'match') {
      const text = await this.#text(a);
      const [found] = (await this.#pattern(b)).matches(text);
      memory.set('RSTART', found ? sizeOf(text.slice(0, found.start)) + 1 : 0);
      memory.set('RLENGTH', found ? sizeOf(found.groups[0]) : -1);
      return memory.get('RSTART');
    }
    if (name === 'split') {
      const separator = c
        ? await (c.kind === 'regex' ? this.#pattern(c) : this.#text(c))
        : memory.setting('FS');
      const [pieces, table] = [memory.split(await this.#text(a), separator), memory.table(b.text)];
      table.clear();
      for (const [at, input] of pieces.entries()) table.set(`${at + 1}`, { input });
      return pieces.length;
    }
    const values = await this.#values([a, ...parts.slice(1)]);
    const [text, numbers] = [memory.text(values[0]), values.map(toNumber)];
    switch (name) {
      case 'length':
        return (a.kind === 'name' && !text && memory.variable(a.text).table?.size) || sizeOf(text);
      case 'substr': {
        const from = Math.max(trunc(numbers[1]), 1) - 1;
        return [...text].slice(from, c && from + Math.max(trunc(numbers[2]), 0)).join('');
      }
      case 'index': {
        const at = text.indexOf(memory.text(values[1]));
        return at < 0 ? 0 : sizeOf(text.slice(0, at)) + 1;
      }
      case 'sprintf':
        return this.#format(values);
      case 'tolower':
        return text.toLowerCase();
      case 'toupper':
        return text.toUpperCase();
      case 'system':
        return this.call.pass(text);
      case 'close':
        return this.streams.close(text);
      default:
        return MATH[name](numbers[0], numbers[1]);
    }
  }
}

export const awk: Tool = (args) => {
  const options = new Options('F|field-separator= v|assign= f|file=', args, true);
  const { operands } = options;
  if (!options.has('f') && operands.length === 0) throw new Error('no program was given');
  const ready = options.has('f') ? undefined : parseProgram(operands.shift() as string);
  return async (call) => {
    const sources = await Promise.all(options.all('f').map((it) => call.text(it)));
    const interpreter = new Interpreter(ready ?? parseProgram(sources.join('\n')), call);
    const { memory, streams } = interpreter;
    for (const [name, input] of Object.entries(call.context.exportedEnv ?? {}))
      memory.table('ENVIRON').set(name, { input });
    for (const [at, input] of ['awk', ...operands].entries())
      memory.table('ARGV').set(`${at}`, { input });
    memory.set('ARGC', operands.length + 1);
    for (const [name, value] of options.given) {
      if (name === 'F') memory.set('FS', awkString(value));
      if (name === 'v' && !streams.assign(value))
        throw new Error(`improper assignment: -v ${value}`);
    }
    await interpreter.run().catch((error) => call.fail(error, 2));
  };
};

/** The small programs that read text and print a part or a summary of it. */
import { decode, encode } from '../text.js';
import { linesOf, type Tool } from './call.js';
import { unescaped } from './format.js';
import { Options, Unsupported } from './options.js';
import { CLASSES } from './pattern.js';

/** GNU's cut and tr work on bytes. These turn text into one character for each byte, and back. */
const toBytes = (text: string) => encode(text).toString('latin1');
const fromBytes = (bytes: string) => decode(Buffer.from(bytes, 'latin1'));
const withEnds = (text: string) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

export const cut: Tool = (args) => {
  const options = new Options(
    'b|c|bytes|characters= f|fields= d|delimiter= s|only-delimited complement output-delimiter=',
    args,
  );
  const ranges = (options.get('f') ?? options.get('b') ?? '').split(/[, ]/).map((range) => {
    if (!/^([1-9]\d*-?|-[1-9])\d*$/.test(range))
      throw new Error(`invalid list of fields: '${range}'`);
    const [from, to = from] = range.split('-');
    return [Number(from), Number(to || Infinity)];
  });
  const inverted = options.has('complement');
  const isKept = (_: string, at: number) =>
    ranges.some(([from, to]) => at + 1 >= from && at < to) !== inverted;
  const delimiter = (options.get('d') ?? '\t') || '\0';
  if (encode(delimiter).length !== 1) throw new Error('the delimiter must be a single character');
  if (!options.has('f') && options.has('d', 's', 'output-delimiter'))
    throw new Unsupported('a delimiter without -f');
  const shorten = (line: string) => {
    if (!options.has('f')) return `${fromBytes([...toBytes(line)].filter(isKept).join(''))}\n`;
    if (!line.includes(delimiter)) return options.has('s') ? '' : `${line}\n`;
    return `${line
      .split(delimiter)
      .filter(isKept)
      .join(options.get('output-delimiter') ?? delimiter)}\n`;
  };
  return (call) =>
    call.inputs(options.operands, (text) => call.print(linesOf(text).map(shorten).join('')));
};

const BYTES = Array.from({ length: 256 }, (_, at) => String.fromCharCode(at));

function setOf(source: string): string[] {
  const one = String.raw`\\[0-7]{1,3}|\\.|.`;
  const item = RegExp(
    String.raw`\[:(\w+):\]|(\[=.=\]|\[(?:${one})\*\d*\])|(${one})(?:-(${one}))?`,
    'gs',
  );
  const byteOf = (text: string) =>
    /^\\[0-7abfnrtv]/.test(text) ? encode(unescaped(text))[0] : text.charCodeAt(text.length - 1);
  return [...toBytes(source).matchAll(item)].flatMap(([all, name, repeated, from, to = from]) => {
    if (repeated || (name && !CLASSES.has(name))) throw new Unsupported(`the set ${all}`);
    if (name)
      return BYTES.slice(0, 128).filter((it) => RegExp(`[${CLASSES.get(name)}]`, 'u').test(it));
    if (byteOf(to) < byteOf(from)) throw new Error(`the range ${all} is in reverse order`);
    return BYTES.slice(byteOf(from), byteOf(to) + 1);
  });
}

export const tr: Tool = (args) => {
  const options = new Options('c|C|complement d|delete s|squeeze-repeats', args, true);
  const [deletes, squeezes] = [options.has('d'), options.has('s')];
  const [listed, to] = options.operands.map(setOf);
  const counts = deletes ? [squeezes ? 2 : 1] : [2, squeezes ? 1 : 2];
  if (!counts.includes(options.operands.length) || (!deletes && to?.length === 0))
    throw new Error('wrong number of sets');
  const from = options.has('c') ? BYTES.filter((it) => !listed.includes(it)) : listed;
  const changes = new Map(
    from.map((it, at) => [it, deletes ? '' : (to?.[at] ?? to?.at(-1) ?? it)]),
  );
  const squeezed = new Set(squeezes ? (to ?? from) : []);
  return async (call) => {
    const changed = toBytes(await call.text('-')).replace(/./gs, (it) => changes.get(it) ?? it);
    call.print(fromBytes(changed.replace(/(.)\1+/gs, (run, it) => (squeezed.has(it) ? it : run))));
  };
};

export const uniq: Tool = (args) => {
  const options = new Options(
    'c|count d|repeated u|unique i|ignore-case f|skip-fields= s|skip-chars= w|check-chars=',
    args,
  );
  const [input = '-', output = '/dev/stdout'] = options.operands;
  const fields = RegExp(`^([ \\t]*[^ \\t]*){${options.count('f') ?? 0}}`);
  const [skipped, width] = [options.count('s'), options.count('w')];
  return async (call) => {
    const runs: { line: string; key: string; count: number }[] = [];
    for (const line of linesOf(await call.text(input))) {
      const key = (options.has('i') ? line.toLowerCase() : line)
        .replace(fields, '')
        .slice(skipped)
        .slice(0, width);
      if (runs.at(-1)?.key !== key) runs.push({ line, key, count: 0 });
      runs[runs.length - 1].count++;
    }
    const shown = runs
      .filter(({ count }) => !options.has(count > 1 ? 'u' : 'd'))
      .map(({ line, count }) => `${options.has('c') ? `${count} `.padStart(8) : ''}${line}\n`);
    await call.write(output, shown.join(''));
  };
};

/** `bounds` gives the part to keep, from the sign and the size of the count. */
const part =
  (bounds: (sign: string, count: number, length: number) => number[]): Tool =>
  (args) => {
    const options = new Options('n|#|lines= c|bytes= q|quiet|silent v|verbose', args);
    const unit = options.last('n', 'c') ?? 'n';
    const [, sign, digits, scale] = /^([-+]?)(\d+)([kKM]?)$/.exec(options.get(unit) ?? '10') ?? [];
    if (!digits) throw new Unsupported(`the count ${options.get(unit)}`);
    const count = Number(digits) * (scale === 'M' ? 2 ** 20 : scale ? 1024 : 1);
    const titled = options.has('v') || (options.operands.length > 1 && !options.has('q'));
    return (call) => {
      let gap = '';
      return call.inputs(options.operands, (text, name) => {
        if (titled) call.print(`${gap}==> ${name === '-' ? 'standard input' : name} <==\n`);
        gap = '\n';
        const all = unit === 'n' ? withEnds(text) : toBytes(text);
        const kept = all.slice(...bounds(sign, count, all.length).map((it) => Math.max(it, 0)));
        call.print(typeof kept === 'string' ? fromBytes(kept) : kept.join(''));
      });
    };
  };

export const head = part((sign, count, length) => [0, sign === '-' ? length - count : count]);
export const tail = part((sign, count, length) => [sign === '+' ? count - 1 : length - count]);

export const tac: Tool = (args) => {
  const { operands } = new Options('', args);
  return (call) => call.inputs(operands, (text) => call.print(withEnds(text).reverse().join('')));
};

export const nl: Tool = (args) => {
  const options = new Options(
    'b|body-numbering= w|number-width= s|number-separator= v= n|number-format=',
    args,
  );
  const [style, layout] = [options.get('b') ?? 't', options.get('n') ?? 'rn'];
  if (!/^[at] (ln|rn|rz)$/.test(`${style} ${layout}`))
    throw new Unsupported(`-b ${style} -n ${layout}`);
  const [width, gap] = [options.count('w') ?? 6, options.get('s') ?? '\t'];
  let number = options.count('v') ?? 1;
  const label = (line: string) => {
    if (!line && style === 't') return ' '.repeat(width + gap.length);
    const digits = `${number++}`;
    return (
      (layout === 'ln'
        ? digits.padEnd(width)
        : digits.padStart(width, layout === 'rz' ? '0' : ' ')) + gap
    );
  };
  return (call) =>
    call.inputs(options.operands, (text) =>
      call.print(
        linesOf(text)
          .map((it) => `${label(it)}${it}\n`)
          .join(''),
      ),
    );
};

const COUNTS: Record<string, (text: string) => number> = {
  l: (text) => text.split('\n').length - 1,
  w: (text) => text.match(/\S+/g)?.length ?? 0,
  m: (text) => [...text].length,
  c: (text) => encode(text).length,
};

export const wc: Tool = (args) => {
  const options = new Options('l|lines w|words m|chars c|bytes', args);
  const { operands } = options;
  const letters =
    options.given.length > 0 ? [...'lwmc'].filter((it) => options.has(it)) : [...'lwc'];
  return async (call) => {
    const rows: [counts: number[], name: string][] = [];
    let [size, least] = [0, 1];
    await call.inputs(operands, (text, name) => {
      rows.push([letters.map((it) => COUNTS[it](text)), operands.length > 0 ? ` ${name}` : '']);
      if (name === '-') least = 7;
      else size += COUNTS.c(text);
    });
    if (operands.length > 1)
      rows.push([
        letters.map((_, at) => rows.reduce((sum, [counts]) => sum + counts[at], 0)),
        ' total',
      ]);
    const width =
      letters.length === 1 && operands.length < 2 ? 1 : Math.max(least, `${size}`.length);
    for (const [counts, name] of rows)
      call.print(`${counts.map((it) => `${it}`.padStart(width)).join(' ')}${name}\n`);
  };
};

export const paste: Tool = (args) => {
  const options = new Options('d|delimiters= s|serial', args);
  const gaps = Array.from(unescaped(options.get('d') ?? '\t'), (it) => it.replace('\0', ''));
  const joined = (cells: string[]) =>
    cells.reduce((all, it, at) => all + (at ? (gaps[(at - 1) % gaps.length] ?? '') : '') + it, '');
  const names = options.operands.length > 0 ? options.operands : ['-'];
  return async (call) => {
    // Each "-" takes its lines from the same input.
    const input = linesOf(names.includes('-') ? await call.text('-') : '');
    const files: string[][] = [];
    for (const name of names) files.push(name === '-' ? input : linesOf(await call.text(name)));
    if (options.has('s'))
      return call.print(files.map((it) => `${joined(it.splice(0))}\n`).join(''));
    for (const lines of new Set(files)) lines.reverse();
    while (files.some((it) => it.length > 0))
      call.print(`${joined(files.map((it) => it.pop() ?? ''))}\n`);
  };
};

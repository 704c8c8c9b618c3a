import { encode, fromByte } from '../text.js';
import type { Call, Tool } from './call.js';
import { format, unescaped } from './format.js';
import { Unsupported } from './options.js';

function toNumber(word: string, whole: boolean, call: Call): number | bigint {
  if (/^['"]/.test(word)) return word.codePointAt(1) ?? 0;
  const syntax = whole
    ? /^\s*([-+]?)(0x[\da-f]+|0[0-7]*|\d+)/i
    : /^\s*([-+]?)(0x[\da-f]+|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)/i;
  const [read = '', sign = '', digits = '0'] = syntax.exec(word) ?? [];
  if (read !== word) call.fail(`${word}: invalid number`);
  const size = whole ? BigInt(digits.replace(/^0(?=\d)/, '0o')) : Number(digits);
  return sign === '-' ? -size : size;
}

export const printf: Tool = (args) => {
  const [template, ...values] = args.slice(args[0] === '--' ? 1 : 0);
  // just-bash's sets variables, quotes for the shell and prints dates.
  if (
    template === undefined ||
    /^-./.test(args[0] === '--' ? '' : template) ||
    /%[-\d]*[q(]/.test(template)
  )
    return (call) => call.bundled(args);
  const text = unescaped(
    template.replace(/\\(?:0?45|x25|.)/gs, (it) => (it.length > 2 ? '%%' : it)),
    `\\"'?`,
  );
  format(text, () => '');
  return (call) => {
    let used = 0;
    const next = (letter: string) => {
      const word = values[used++] ?? '';
      if (letter === 's') return word;
      if (letter === 'c') return fromByte(encode(word)[0] ?? 0);
      if (letter !== 'b') return toNumber(word, !/[feg]/i.test(letter), call);
      if (/(?<!\\)\\c/.test(word)) throw new Unsupported('\\c');
      return unescaped(word.replace(/\\0(?=[0-7]{3})/g, '\\'), '\\');
    };
    do call.print(format(text, next));
    while (used > 0 && used < values.length);
  };
};

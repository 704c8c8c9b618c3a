/**
 * The programs that are held to what GNU's do. Where just-bash's gives wrong results in everyday
 * use, it is replaced. The others get only the options with which they are known to be right.
 */
import type { Command } from 'just-bash';
import type { ShellFiles } from '../shell-files.js';
import { repairUtf8 } from '../text.js';
import { awk } from './awk.js';
import { Call, type Tool } from './call.js';
import { cp, ln, mkdir, mv, rm, stat, tee } from './files.js';
import { cut, head, nl, paste, tac, tail, tr, uniq, wc } from './filters.js';
import { find } from './find.js';
import { grep } from './grep.js';
import { Options, type Refuse, Unsupported } from './options.js';
import { printf } from './printf.js';
import { sed } from './sed.js';
import { sort } from './sort.js';
import { env, xargs } from './xargs.js';

const ALLOWED_OPTIONS = {
  base64: 'd|decode w|wrap=',
  basename: 'a|multiple s|suffix=',
  cat: 'n|number b|number-nonblank s|squeeze-blank A|show-all E|show-ends T|show-tabs v e t',
  comm: '1 2 3',
  diff: 'u|unified q|brief s|report-identical-files i|ignore-case',
  dirname: '',
  expand: 't|tabs= i|initial',
  fold: 'w|width= s|spaces b|bytes',
  join: 't= 1= 2= a= v= e= o= i|ignore-case',
  ls: '1 a|all A|almost-all d|directory F|classify h|human-readable l r|reverse R|recursive S t',
  readlink: 'f|canonicalize',
  rev: '',
  rmdir: 'p|parents v|verbose',
  split: 'l|lines= b|bytes= d a|suffix-length=',
  touch: 'c|no-create d|date= r|reference= t= a m',
};

/** Hands just-bash's program each option by itself, under its short name. */
const allowing =
  (list: string): Tool =>
  (args) => {
    const { given, operands } = new Options(list, args);
    const names = operands.map((it) => (it === '/dev/stdin' ? '-' : it));
    const words = given.flatMap(([name, value]) =>
      RegExp(`(^| )${name}\\S*=`).test(list) ? [`-${name}`, value] : `-${name}`,
    );
    return (call) =>
      call.bundled([...words, ...(names.some((it) => /^-./.test(it)) ? ['--'] : []), ...names]);
  };

/** For a program that reports the options that it does not know. `words` are those that it misreads. */
const lacking =
  (...words: string[]): Tool =>
  (args) => {
    const found = args.find((it) => words.includes(it));
    if (found) throw new Unsupported(`'${found}'`);
    return (call) => call.bundled(args);
  };

const TOOLS = new Map<string, Tool>([
  ...Object.entries(ALLOWED_OPTIONS).map(([name, list]) => [name, allowing(list)] as const),
  ...Object.entries({ awk, cp, cut, env, find, grep, head, ln, mkdir, mv, nl, paste, printf }),
  ...Object.entries({ rm, sed, sort, stat, tac, tail, tee, tr, uniq, wc, xargs }),
  ...['column', 'date', 'du', 'gzip', 'gunzip', 'jq', 'rg', 'tar', 'tree'].map(
    (name) => [name, lacking()] as const,
  ),
  ['expr', lacking(':', 'match')],
  ['seq', lacking('-f', '--format')],
  ['egrep', (args) => grep(['-E', ...args])],
  ['fgrep', (args) => grep(['-F', ...args])],
]);

/** Why the program would refuse these arguments, if it would. Nothing is run. */
export function refusalOf(name: string, args: string[]): Unsupported | undefined {
  try {
    TOOLS.get(name)?.(args);
  } catch (error) {
    if (error instanceof Unsupported) return error;
  }
}

export function tools(files: ShellFiles, refuse: Refuse): Command[] {
  return [...TOOLS].map(([name, tool]) => ({
    name,
    async execute(args, context) {
      const call = new Call(name, context, files);
      try {
        await tool(args.map(repairUtf8))(call);
      } catch (error) {
        if (error instanceof Unsupported) refuse(name, error);
        // To grep and diff, 1 is an answer and not a failure.
        call.fail(
          error instanceof Unsupported ? error.message : error,
          /grep|diff/.test(name) ? 2 : 1,
        );
      }
      return call.result();
    },
  }));
}

/** Reads a program in POSIX's awk. */
import { unescaped } from './format.js';
import { Unsupported } from './options.js';
import { AWK_BRACKET, translate } from './pattern.js';

/** `kind` is an operator, a keyword or the like. `text` is a name or a constant. */
export interface Node {
  kind: string;
  text: string;
  parts: Node[];
}

export interface AwkProgram {
  BEGIN: Node[];
  END: Node[];
  rules: { from?: Node; to?: Node; action: Node }[];
  functions: Map<string, { parameters: string[]; body: Node }>;
}

const BUILT_IN =
  /^(length|substr|index|split|g?sub|match|sprintf|sin|cos|atan2|exp|log|sqrt|int|s?rand|tolower|toupper|system|close|fflush)$/;
const KEYWORD =
  /^(BEGIN|END|function|if|else|while|for|do|break|continue|next|nextfile|exit|return|delete|in|getline|printf?)$/;
const GAWK_ONLY = /^(IGNORECASE|FPAT|FIELDWIDTHS|PROCINFO|RT|ARGIND|BEGINFILE|ENDFILE|switch)$/;
const TOKEN =
  /"(?:\\.|[^"\\\n])*"|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\w+\(?|\*\*=?|&&|\|\||\+\+|--|>>|!~|[-+*/%^<>=!]=|./sy;
const REGEX = RegExp(`/(?:${AWK_BRACKET}|\\\\.|[^/\\n])*/`, 'y');
/** From the loosest to the tightest. The empty operator joins strings. */
const LEVELS = [
  ['||'],
  ['&&'],
  ['in'],
  ['~', '!~'],
  ['<', '<=', '!=', '==', '>', '>='],
  ['|'],
  [''],
  ['+', '-'],
  ['*', '/', '%'],
];
const JOINING = LEVELS.findIndex(([it]) => it === '');

const node = (kind: string, parts: Node[] = [], text = ''): Node => ({ kind, text, parts });
const isPlace = ({ kind }: Node) => ['name', 'element', '$'].includes(kind);
export const awkString = (text: string) => unescaped(text.replaceAll('\\\n', ''), '\\"/');

/** A call of the program's own function is one token, with its "(". */
function tokenize(source: string): string[] {
  const tokens: string[] = [];
  for (let at = 0; at < source.length; ) {
    const skipped = /^([ \t\r]|\\\n|#.*)+/.exec(source.slice(at));
    if (skipped) {
      at += skipped[0].length;
      continue;
    }
    const last = tokens.at(-1) ?? '';
    const afterValue = /([\w.")\]]|.\/|\+\+|--)$/s.test(last) && !KEYWORD.test(last);
    const lexer = source[at] === '/' && !afterValue ? REGEX : TOKEN;
    lexer.lastIndex = at;
    let [token] = lexer.exec(source) ?? ['/'];
    const word = token.replace(/\($/, '');
    if (GAWK_ONLY.test(word)) throw new Unsupported(word);
    if (KEYWORD.test(word) || BUILT_IN.test(word)) token = word;
    at += token.length;
    if (token !== '\n' || !/^(&&|\|\||[,{?:]|do|else)$/.test(last))
      tokens.push(token.replace(/^\*\*/, '^'));
  }
  return tokens;
}

class Parser {
  #at = 0;
  /** In a `print`, ">" and "|" outside brackets redirect. */
  #printing = false;
  readonly #called = new Set<string>();

  constructor(readonly tokens: string[]) {}

  program(): AwkProgram {
    const program: AwkProgram = { BEGIN: [], END: [], rules: [], functions: new Map() };
    for (this.#skipEnds(); this.#peek(); this.#skipEnds()) {
      const special = this.#accept('BEGIN', 'END') as 'BEGIN' | 'END' | '';
      if (special) program[special].push(this.#block());
      else if (this.#accept('function')) {
        const name = this.tokens[this.#at++].replace('(', '');
        this.#accept('(');
        const parameters = this.#list(')').map(({ text }) => text);
        this.#skipEnds();
        program.functions.set(name, { parameters, body: this.#block() });
      } else {
        const from = this.#peek() === '{' ? undefined : this.#expression();
        const to = this.#accept(',') ? this.#expression() : undefined;
        const action = this.#peek() === '{' ? this.#block() : node('print', [node('list')]);
        program.rules.push({ from, to, action });
      }
    }
    for (const name of this.#called)
      if (!program.functions.has(name)) throw new Unsupported(`the function ${name}`);
    return program;
  }

  #peek(ahead = 0): string {
    return this.tokens[this.#at + ahead] ?? '';
  }

  #accept(...wanted: string[]): string {
    return this.#peek() && wanted.includes(this.#peek()) ? this.tokens[this.#at++] : '';
  }

  #unexpected(): Error {
    return new Error(`syntax error at or near ${this.#peek().trim() || 'end of line'}`);
  }

  #expect(token: string): void {
    if (!this.#accept(token)) throw this.#unexpected();
  }

  #skipEnds(): void {
    while (this.#accept(';', '\n'));
  }

  #atEnd(): boolean {
    return /^[;\n}]?$/.test(this.#peek());
  }

  #block(): Node {
    const parts: Node[] = [];
    this.#expect('{');
    for (this.#skipEnds(); !this.#accept('}'); this.#skipEnds()) parts.push(this.#statement());
    return node('block', parts);
  }

  #condition(): Node {
    this.#expect('(');
    return this.#list(')')[0] ?? this.#expression();
  }

  #statement(): Node {
    while (this.#accept('\n'));
    if (this.#peek() === '{') return this.#block();
    const [always, nothing] = [node('number', [], '1'), node('block')];
    if (this.#accept(';')) return nothing;
    if (this.#accept('if')) {
      const parts = [this.#condition(), this.#statement()];
      this.#skipEnds();
      return node('if', [...parts, this.#accept('else') ? this.#statement() : nothing]);
    }
    if (this.#accept('while'))
      return node('loop', [nothing, this.#condition(), nothing, this.#statement()]);
    if (this.#accept('do')) {
      const body = this.#statement();
      this.#skipEnds();
      this.#expect('while');
      return node('loop', [nothing, this.#condition(), nothing, body], 'do');
    }
    if (this.#accept('for')) {
      this.#expect('(');
      if (this.#peek(1) === 'in' && this.#peek(3) === ')')
        return node('each', [...this.#list(')')[0].parts, this.#statement()]);
      const parts = [';', ';', ')'].map((end) => this.#list(end)[0] ?? always);
      return node('loop', [...parts, this.#statement()]);
    }
    const simple = this.#simpleStatement();
    if (!this.#atEnd()) throw this.#unexpected();
    return simple;
  }

  #simpleStatement(): Node {
    const word = this.#accept('next', 'nextfile', 'break', 'continue', 'exit', 'return', 'delete');
    if (word) return node(word, this.#atEnd() ? [] : [this.#expression()]);
    const kind = this.#accept('print', 'printf');
    if (!kind) return this.#expression();
    const values: Node[] = [];
    this.#printing = true;
    if (!this.#atEnd() && !/^(>>?|\|)$/.test(this.#peek()))
      do values.push(this.#expression());
      while (this.#accept(','));
    const redirection = this.#accept('>', '>>', '|');
    const target = redirection ? [this.#binary(JOINING)] : [];
    this.#printing = false;
    return node(
      kind,
      [values[0]?.kind === 'list' ? values[0] : node('list', values), ...target],
      redirection,
    );
  }

  #list(end: string): Node[] {
    const [parts, printing]: [Node[], boolean] = [[], this.#printing];
    this.#printing = false;
    if (this.#peek() !== end)
      do parts.push(this.#expression());
      while (this.#accept(','));
    this.#expect(end);
    this.#printing = printing;
    return parts;
  }

  #expression(): Node {
    const first = this.#binary(0);
    if (!this.#accept('?')) return first;
    const second = this.#expression();
    this.#expect(':');
    return node('?', [first, second, this.#expression()]);
  }

  #binary(level: number): Node {
    if (level === LEVELS.length) return this.#unary();
    let left = this.#binary(level + 1);
    for (;;) {
      const next = this.#peek();
      if (this.#printing && (next === '>' || next === '|')) return left;
      const joins = level === JOINING && /^([\w."$(]|!$|\+\+|--)/.test(next) && !KEYWORD.test(next);
      if (!joins && !this.#accept(...LEVELS[level])) return left;
      if (next === '|') {
        this.#expect('getline');
        left = node('getline', [this.#getlinePlace(), left], '|');
      } else left = node(joins ? 'join' : next, [left, this.#binary(level + 1)]);
    }
  }

  #unary(): Node {
    const sign = this.#accept('!', '-', '+');
    if (sign) return node('sign', [this.#unary()], sign);
    let value = this.#primary();
    if (isPlace(value)) {
      const assignment = this.#accept('=', '+=', '-=', '*=', '/=', '%=', '^=');
      if (assignment) return node('assign', [value, this.#expression()], assignment.slice(0, -1));
      const step = this.#accept('++', '--');
      if (step) value = node('step', [value], step[0]);
    }
    return this.#accept('^') ? node('^', [value, this.#unary()]) : value;
  }

  #getlinePlace(): Node {
    const named = /^[a-zA-Z_$]/.test(this.#peek()) && !KEYWORD.test(this.#peek());
    return named ? this.#primary() : node('$', [node('number', [], '0')]);
  }

  #primary(): Node {
    if (this.#accept('$')) return node('$', [this.#primary()]);
    const step = this.#accept('++', '--');
    if (step) return node('assign', [this.#primary(), node('number', [], '1')], step[0]);
    if (this.#accept('(')) {
      const parts = this.#list(')');
      return node(parts.length === 1 ? 'group' : 'list', parts);
    }
    if (this.#accept('getline')) {
      const place = this.#getlinePlace();
      return this.#accept('<')
        ? node('getline', [place, this.#primary()], '<')
        : node('getline', [place]);
    }
    const token = this.#peek();
    if (token === '@') throw new Unsupported('@');
    if (!/^(\w|["./].)/s.test(token) || KEYWORD.test(token)) throw this.#unexpected();
    this.#at++;
    if (token[0] === '"') return node('string', [], awkString(token.slice(1, -1)));
    if (token[0] === '/')
      return node('regex', [], translate(token.slice(1, -1), 'extended', 'awk'));
    if (/^[\d.]/.test(token)) return node('number', [], token);
    if (BUILT_IN.test(token)) {
      const parts = this.#accept('(') ? this.#list(')') : [];
      if (token === 'match' && parts.length > 2) throw new Unsupported('match with an array');
      return node('builtIn', parts, token);
    }
    if (token.endsWith('(')) {
      this.#called.add(token.slice(0, -1));
      return node('call', this.#list(')'), token.slice(0, -1));
    }
    if (!this.#accept('[')) return node('name', [], token);
    const key = node('list', this.#list(']'));
    if (this.#peek() === '[') throw new Unsupported('an array of arrays');
    return node('element', [key], token);
  }
}

export const parseProgram = (source: string) => new Parser(tokenize(source)).program();

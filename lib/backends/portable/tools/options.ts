/** Each program lists the options that it carries out as GNU's does. Any other is refused. */

/** Something that the real program has and this one lacks. It ends the whole script. */
export class Unsupported extends Error {
  constructor(feature: string) {
    super(`${feature} is not supported by the portable back end`);
  }
}

export type Refuse = (program: string, reason: Unsupported) => void;

export class Options {
  /** In the order given, each under its first name. */
  readonly given: [name: string, value: string][] = [];
  readonly operands: string[] = [];

  /**
   * `list` is like "n|quiet e|expression= i?". Names of one option are joined by "|". A closing "="
   * means that it takes a value, and "?" that a value may be attached. The name "#" stands for a
   * bare number, as in `head -5`. With `inOrder`, the first operand ends the options.
   */
  constructor(list: string, args: string[], inOrder = false) {
    const known = new Map<string, [name: string, takes: string]>();
    for (const entry of list.split(/\s+/)) {
      const names = entry.replace(/[=?]$/, '').split('|');
      for (const name of names) known.set(name, [names[0], entry.at(-1) ?? '']);
    }
    const rest = args.toReversed();
    const take = (shown: string, attached?: string): boolean => {
      const found = known.get(shown.replace(/^--?/, ''));
      if (!found) throw new Unsupported(`the option ${shown}`);
      const [name, takes] = found;
      const hasValue = takes === '=' || takes === '?';
      const value = hasValue ? (attached ?? (takes === '=' ? rest.pop() : '')) : '';
      if (value === undefined) throw new Error(`option ${shown} requires an argument`);
      this.given.push([name, value]);
      return hasValue;
    };
    let ended = false;
    for (let word = rest.pop(); word !== undefined; word = rest.pop()) {
      if (ended || !/^-./s.test(word)) {
        this.operands.push(word);
        ended ||= inOrder;
      } else if (word === '--') ended = true;
      else if (word.startsWith('--')) take(word.split('=')[0], /=(.*)/s.exec(word)?.[1]);
      else if (known.has('#') && /^-\d+$/.test(word)) take('#', word.slice(1));
      else
        for (let at = 1; at < word.length; at++)
          if (take(`-${word[at]}`, word.slice(at + 1) || undefined)) break;
    }
  }

  has(...names: string[]): boolean {
    return this.last(...names) !== undefined;
  }

  /** Which of these was given last. */
  last(...names: string[]): string | undefined {
    return this.given.findLast(([name]) => names.includes(name))?.[0];
  }

  all(name: string): string[] {
    return this.given.filter(([it]) => it === name).map(([, value]) => value);
  }

  get(name: string): string | undefined {
    return this.all(name).at(-1);
  }

  count(name: string): number | undefined {
    const value = this.get(name);
    if (value !== undefined && !/^\d+$/.test(value)) throw new Error(`invalid number: '${value}'`);
    return value === undefined ? value : Number(value);
  }
}

/** Splits a list as people type or paste it. The settings store says whether an entry is allowed. */

export interface TypedEntry {
  entry: string;
  /** It stood in quotes, so it is meant just as it is. */
  quoted: boolean;
}

/** A quoted entry, or one up to the next separator. The commas of `{a,b}` separate nothing. */
const NAME = /["“']([^"“”']*)["”'](?=\s*(?:[,，;；、]|$))|((?=\S)(?:\{[^{}]*\}|[^,，;；、])+)/g;

/** Neither do the commas in a URL's path, or one that stands where a name's dot belongs. */
const SITE =
  /(?:www[,，])?(?:\w{1,16}:\/\/[^\s,，;；、/?#]*[/?#](?:[^\s,，;；、]|[,;](?!\s|$|\w{1,16}:\/\/))*|(?:[^\s,，;；、]|[,，](?=(?:com|org|net|io|cn|dev)(?![\w.-])))+)/gi;

/** What starts an item of a list in Markdown, YAML or a word processor. */
const BULLET = /^(?:(?:[-–—+•·]|\d{1,3}[.)）])(?:\s+|$)|\*\s+(?=\S)|•|\d{1,3}、)/;

function linesOf(typed: string): string[] {
  return typed.split(/[\r\n]+/).map((line) => line.trim().replace(BULLET, ''));
}

/** For paths and programs, which may hold spaces. */
export function splitNames(typed: string): TypedEntry[] {
  return linesOf(typed)
    .flatMap((line) => [...line.matchAll(NAME)])
    .map(([, quoted, bare]) => ({ entry: (quoted ?? bare).trim(), quoted: quoted !== undefined }))
    .filter(({ entry }) => entry !== '');
}

export function splitSites(typed: string): TypedEntry[] {
  return linesOf(typed)
    .flatMap((line) => line.match(SITE) ?? [])
    .map((word) => ({ entry: word.replace(/^["“']|["”']$/g, ''), quoted: /^["“']/.test(word) }))
    .filter(({ entry }) => !/^[-–—]?$/.test(entry));
}

/** Says why an entry that would be allowed is unlikely to be what was meant, if it is. */
export function doubtAboutName({ entry, quoted }: TypedEntry): string | undefined {
  const words = entry.split(/\s+/);
  const several = words.length > 1 && words.every((word) => /\.\w+$/.test(word));
  return several && !quoted
    ? 'looks like several names. Put each on its own line, or a single one in quotes'
    : undefined;
}

export function doubtAboutSite({ entry, quoted }: TypedEntry): string | undefined {
  const word = !/[.。．:：*＊]/.test(entry) && entry.toLowerCase() !== 'localhost';
  if (/^[^/]*[,，]/.test(entry)) return 'has a comma where a dot seems to be meant';
  return word && !quoted
    ? 'has no dot, as the name of a site would. Put it in quotes if it is a machine on your own network'
    : undefined;
}

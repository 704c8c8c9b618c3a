/** Reads what people type or paste. Whether a value is allowed is for the main process to say. */

/** A quoted entry, or one up to the next separator. The commas of `{a,b}` separate nothing. */
const ENTRY =
  /\s*(?:["“']([^"”'\r\n]*)["”'](?=\s*(?:[,，\r\n]|$))|((?:\{[^{}\r\n]*\}|[^,，\r\n])+))/g;

/** These can be in a file's name, but not in a domain. */
const DOMAIN_SEPARATORS = /[\s;；、]+/;

/** Splits on lines and on either kind of comma. Quotes keep an entry with a comma whole. */
export function splitList(typed: string): string[] {
  const entries = [...typed.matchAll(ENTRY)].map(([, quoted, bare]) => (quoted ?? bare).trim());
  return entries.filter((entry) => entry !== '');
}

export function splitDomains(typed: string): string[] {
  return splitList(typed)
    .flatMap((entry) => entry.split(DOMAIN_SEPARATORS))
    .filter((entry) => entry !== '');
}

/** Full-width letters and digits, and the Chinese full stop, become the plain ones. */
export function plain(typed: string): string {
  return typed.normalize('NFKC').replaceAll('。', '.').trim();
}

/** `undefined` if it is no number. */
export function readNumber(typed: string): number | undefined {
  const digits = plain(typed).replace(/(?<=\d),(?=\d{3}\b)/g, '');
  const number = /^-?(\d+\.?\d*|\.\d+)$/.test(digits) ? Number(digits) : Number.NaN;
  return Number.isFinite(number) ? number : undefined;
}

/** Unicode names in the lists of domains, put in the ASCII form that a browser would look up. */
import { domainToASCII } from 'node:url';

const DOMAIN_LIST = /(^|\.)(allowedDomains|deniedDomains|noProxy|grant\.domains)$/;
/** What comes before the name (a scheme, a user, "*."), the name, and its port and path. */
const PARTS = /^((?:[^/]*:\/\/)?(?:[^/?#]*@)?(?:\*\.)?)([^:/?#]*)(.*)$/s;
/** A URL parser would drop or decode these, or they show a mistake that has its own message. */
const NOT_ONE_NAME = /^\.|[\s,;、\\%]/;
/** Longer than any entry that is accepted. */
const MAX_LENGTH = 4096;

const isAscii = (text: string) => !/\P{ASCII}/u.test(text);

export function isDomainList(place: string): boolean {
  return DOMAIN_LIST.test(place);
}

/** An entry that cannot be converted is returned as typed, and the native core refuses it. */
export function toAsciiDomain(entry: string): string {
  if (isAscii(entry) || entry.length > MAX_LENGTH) return entry;
  const narrow = entry
    .trim()
    .replace(/[！-～]/g, (wide) => wide.normalize('NFKC'))
    .replace(/[。｡]/g, '.');
  const [, before, name, after] = PARTS.exec(narrow) as RegExpExecArray;
  if (isAscii(name) || NOT_ONE_NAME.test(name)) return entry;
  const ascii = domainToASCII(name);
  // Digits alone were read as an address, perhaps in octal or a short form.
  return /^[\d.]*$/.test(ascii) ? entry : before + ascii + after;
}

/** Recognises the English texts of the main process. */

/**
 * How the English starts, and its translation. Each `{}` carries a path or another detail over, in
 * order; `{2}` in the translation is the second of them.
 */
export type Template = [start: string, translation: string];

export function translateWith(templates: Template[], message: string): string | undefined {
  for (const [start, translation] of templates) {
    const escaped = start.split('{}').map((part) => part.replace(/[^\w ]/g, '\\$&'));
    const end = start.endsWith('{}') ? '\\.?$' : '';
    const details = new RegExp(`^${escaped.join('(.*?)')}${end}`, 's').exec(message)?.slice(1);
    let next = 0;
    if (details) return translation.replace(/\{(\d?)\}/g, (_, n) => details[n ? n - 1 : next++]);
  }
  return undefined;
}

/** Splits a message about a typed value into that value and what is wrong with it. */
export function splitValue(message: string): [value: string, problem: string] | undefined {
  const found = /^(?:"(.*)"|([-+.\de]+)) ((?:is|has|starts|names|looks|stands) .*)$/s.exec(message);
  return found ? [found[1] ?? found[2], found[3]] : undefined;
}

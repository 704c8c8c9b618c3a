/** As it stands between single quotes. */
export const escapeQuotes = (word: string): string => word.replaceAll("'", "'\\''");

/** An argument vector is shown as a shell would take it. */
export function commandText(command: string | string[]): string {
  if (typeof command === 'string') return command;
  const quote = (word: string) => (/^[\w@%+:,./-]+$/.test(word) ? word : `'${escapeQuotes(word)}'`);
  return command.map(quote).join(' ');
}

/** The first `most` code units, and never half a character. */
export function startOf(text: string, most: number): string {
  return text.length > most ? text.slice(0, most).replace(/\p{Surrogate}$/u, '') : text;
}

/** Reads a limit as people type it. Whether the value is allowed is for the main process to say. */

/** Full-width letters and digits, and the Chinese full stop, become the plain ones. */
export function plain(typed: string): string {
  return typed.normalize('NFKC').replaceAll('。', '.').trim();
}

/**
 * A comma is a decimal mark, unless the number can be `large` and its commas mark thousands.
 * Gives `undefined` if it is no number.
 */
export function readNumber(typed: string, large: boolean): number | undefined {
  const given = plain(typed);
  const grouped = large && /^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(given);
  const digits = grouped ? given.replaceAll(',', '') : given.replace(',', '.');
  const number = /^-?(\d+(\.\d*)?|\.\d+)$/.test(digits) ? Number(digits) : Number.NaN;
  return Number.isFinite(number) ? number : undefined;
}

import { invalid } from '../../base/errors.js';
import { checkName } from '../../base/values.js';

/** An image's name becomes part of a URL, so only the usual characters pass. */
export function checkImage(place: string, value: unknown): string {
  const name = checkName(place, value).trim();
  if (/^\w[\w.:@/-]{0,400}$/.test(name) && !name.includes('..')) return name;
  throw invalid(place, `"${name}" is not an image's name. Write it like "node:22-slim".`);
}

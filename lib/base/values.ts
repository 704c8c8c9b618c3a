/** Checks on single values. Each takes the name to blame, and throws INVALID_CONFIG. */
import { types } from 'node:util';
import { isDomainList, toAsciiDomain } from './domains.js';
import { invalid, type SandboxError } from './errors.js';
import { absolutePath } from './host.js';

const MAX_DEPTH = 8;
const LONE_SURROGATE = /\p{Surrogate}/u;

/** Also true of objects from another realm, such as a `vm` context. */
function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Never quotes a string, which may be a secret. */
function describe(value: unknown): string {
  if (value == null || typeof value === 'number' || typeof value === 'boolean') return `${value}`;
  if (Array.isArray(value)) return 'an array';
  if (typeof value !== 'object') return `a ${typeof value}`;
  return isPlainObject(value) ? 'an object' : `an instance of ${value.constructor?.name}`;
}

export function wrongType(place: string, expected: string, value: unknown): SandboxError {
  return invalid(place, `must be ${expected}, not ${describe(value)}.`);
}

/** A string that reaches C unchanged. */
export function checkText(place: string, value: unknown): string {
  if (typeof value !== 'string') throw wrongType(place, 'a string', value);
  if (value.includes('\0')) throw invalid(place, 'holds a NUL byte. Take it out.');
  if (LONE_SURROGATE.test(value)) {
    throw invalid(place, 'holds a lone surrogate, which has no UTF-8 form. Take it out.');
  }
  return value;
}

export function checkName(place: string, value: unknown): string {
  if (value === '') throw invalid(place, 'must not be empty.');
  return checkText(place, value);
}

/** Returns the path made absolute. */
export function checkPath(place: string, value: unknown): string {
  const given = checkName(place, value);
  try {
    return absolutePath(given);
  } catch {
    throw invalid(place, `"${given}" is relative to a folder that is gone. Give an absolute path.`);
  }
}

export function checkBoolean(place: string, value: unknown): boolean {
  if (typeof value !== 'boolean') throw wrongType(place, 'true or false', value);
  return value;
}

export function checkFunction<Type>(place: string, value: unknown): Type {
  if (typeof value !== 'function') throw wrongType(place, 'a function', value);
  return value as Type;
}

export function checkCount(place: string, value: unknown, max: number, min = 1): number {
  if (typeof value !== 'number' || !Number.isInteger(value) || value < min || value > max) {
    throw wrongType(place, `an integer from ${min} to ${max}`, value);
  }
  return value;
}

export function checkBytes(place: string, value: unknown): Uint8Array {
  if (typeof value === 'string') return Buffer.from(value);
  if (types.isUint8Array(value)) return value;
  throw wrongType(place, 'a string or a Uint8Array', value);
}

/** With `known`, refuses any other key. */
export function checkObject(
  place: string,
  value: unknown,
  known?: readonly string[],
  prefix = '',
): Record<string, unknown> {
  if (!isPlainObject(value)) throw wrongType(place, 'a plain object', value);
  for (const key of Object.getOwnPropertySymbols(value)) {
    if (Object.prototype.propertyIsEnumerable.call(value, key)) {
      throw invalid(place, `has the key ${String(key)}. Keys must be strings.`);
    }
  }
  const unknown = known && Object.keys(value).find((key) => !known.includes(key));
  if (known && unknown !== undefined) {
    throw invalid(prefix + unknown, `unknown option. The options are ${known.join(', ')}.`);
  }
  return value;
}

/**
 * A deep copy that survives JSON unchanged. A key set to `undefined` counts as left out. All options
 * and settings pass here on their way to C, so this is where Unicode domains become ASCII.
 */
export function snapshot(place: string, value: unknown, depth = 0): unknown {
  if (value === null || typeof value === 'boolean') return value;
  if (typeof value === 'string') return checkText(place, value);
  if (typeof value === 'number') {
    if (Number.isFinite(value)) return value;
    throw invalid(place, `must be a finite number, not ${value}. To lift a limit, use null.`);
  }
  if (depth > MAX_DEPTH) throw invalid(place, 'is nested too deeply, or contains itself.');
  if (Array.isArray(value)) {
    const items = Array.from(value, (item, index) =>
      snapshot(`${place}[${index}]`, item, depth + 1),
    );
    if (!isDomainList(place)) return items;
    return items.map((item) => (typeof item === 'string' ? toAsciiDomain(item) : item));
  }
  if (!isPlainObject(value)) throw wrongType(place, 'plain data', value);
  return snapshotObject(place, value, `${place}.`, depth);
}

/** As {@link snapshot}. Its keys are blamed by `prefix` and their own name. */
export function snapshotObject(place: string, value: unknown, prefix = '', depth = 0): object {
  // With no prototype, "__proto__" is a key like any other.
  const copy: Record<string, unknown> = Object.create(null);
  for (const [key, item] of Object.entries(checkObject(place, value))) {
    if (item !== undefined) copy[checkText(place, key)] = snapshot(prefix + key, item, depth + 1);
  }
  return copy;
}

export function optional<T>(
  place: string,
  value: unknown,
  check: (place: string, value: unknown) => T,
): T | undefined {
  return value === undefined ? undefined : check(place, value);
}

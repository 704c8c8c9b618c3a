/** Checks what a page sends, before anything else reads it. */
import type { PushChannel } from '../../renderer-api/channels.js';
import { invalid } from '../base/errors.js';
import { checkText, wrongType } from '../base/values.js';

const MAX_VALUES = 20_000;
const MAX_CHARACTERS = 4 << 20;

const PUSH_CHANNELS: readonly PushChannel[] = [
  'sandbox:changed',
  'sandbox:ask',
  'sandbox:ask-closed',
  'sandbox:violation',
  'sandbox:large-deletion',
  'sandbox:permissions',
  'sandbox:commands',
];

/** A small message can name one array many times over, so each mention counts. */
export function checkSize(channel: string, args: unknown[]): void {
  const waiting: unknown[] = [...args];
  let values = 0;
  let characters = 0;
  while (waiting.length > 0) {
    const value = waiting.pop();
    if (typeof value === 'string') characters += value.length;
    const isObject = typeof value === 'object' && value !== null;
    // Listing the keys of a long array or of binary data is itself slow.
    const length = Array.isArray(value)
      ? value.length
      : ArrayBuffer.isView(value)
        ? value.byteLength
        : value instanceof String
          ? value.length
          : 0;
    const keys = isObject && length <= MAX_VALUES ? Object.keys(value) : [];
    values += Math.max(keys.length, length);
    if (values > MAX_VALUES || characters > MAX_CHARACTERS) {
      const limits = `${MAX_VALUES} values and ${MAX_CHARACTERS} characters`;
      throw invalid('arguments', `${channel} takes at most ${limits}, with no cycle.`);
    }
    for (const key of keys) waiting.push(key, Reflect.get(value as object, key));
  }
}

export function checkArity(channel: string, args: unknown[], most: number): void {
  if (args.slice(most).every((arg) => arg === undefined)) return;
  throw invalid('arguments', `${channel} takes at most ${most}, not ${args.length}.`);
}

export function checkChoice<Choice extends string>(
  place: string,
  value: unknown,
  choices: readonly Choice[],
): Choice {
  const text = checkText(place, value);
  if (choices.includes(text as Choice)) return text as Choice;
  throw invalid(place, `"${text.slice(0, 100)}" is not one of ${choices.join(', ')}.`);
}

export function checkPushChannels(value: unknown): PushChannel[] {
  if (!Array.isArray(value)) throw wrongType('channels', 'an array', value);
  return [...new Set(Array.from(value, (item) => checkChoice('channels', item, PUSH_CHANNELS)))];
}

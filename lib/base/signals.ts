import { constants } from 'node:os';
import { invalid } from './errors.js';
import { checkText } from './values.js';

const NUMBERS = new Map<string, number>(Object.entries(constants.signals));

export function signalNumber(name: unknown): number {
  const number = NUMBERS.get(checkText('signal', name));
  if (number !== undefined) return number;
  throw invalid('signal', `"${name}" is not a signal. Write it like "SIGTERM" or "SIGKILL".`);
}

/** 0 stands for no signal. */
export function signalName(number: number): string | null {
  if (number === 0) return null;
  for (const [name, known] of NUMBERS) if (known === number) return name;
  return `SIG${number}`;
}

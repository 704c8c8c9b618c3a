import { en, type Text } from './en.js';
import { zh } from './zh.js';

export type { Text };

export interface Labelled {
  label: string;
  hint?: string;
}

export function textFor(language: string): Text {
  return /^zh\b/i.test(language.trim().replace('_', '-')) ? zh : en;
}

import { en } from './en.js';
import { zh } from './zh.js';

export interface Labelled {
  label: string;
  hint?: string;
}

/** Every language has the shape of the English. */
export type Text = typeof en;

export function textFor(language: string): Text {
  return /^zh\b/i.test(language.trim().replace('_', '-')) ? zh : en;
}

/** How the command line writes names, sizes and times for a person. */
import path from 'node:path';
import { isInside, realPath } from '../base/host.js';
import { printable } from '../base/violation-text.js';

const UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];

const unicodeEscape = (mark: string) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Marks that reorder or break a line could make a text seem to be another. */
export function lineText(text: string): string {
  return printable(text).replace(/[\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, unicodeEscape);
}

/** As `lineText`, but it keeps tabs and line ends. */
export function blockText(text: string): string {
  return text.replace(/(?:[^\t\r\n]|\r(?!\n))+/g, lineText);
}

/** JSON.stringify leaves some characters that drive a terminal as they are. */
export function jsonText(value: unknown): string {
  return JSON.stringify(value).replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, unicodeEscape);
}

/** Gives a function that writes a real path from the current folder, if it is in there. */
export function pathWriter(): (file: string) => string {
  const here = realPath(process.cwd());
  return (file) => lineText(isInside(file, here) ? path.relative(here, file) || '.' : file);
}

export function countText(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function sizeText(bytes: number): string {
  let unit = 0;
  while (unit < UNITS.length - 1 && bytes / 1000 ** unit >= 999.5) unit++;
  return `${Number((bytes / 1000 ** unit).toPrecision(3))} ${UNITS[unit]}`;
}

/** Swedish writes a local time as ISO 8601 does. */
export function timeText(time: number): string {
  return new Date(time).toLocaleString('sv');
}

export function printLines(lines: string[]): void {
  process.stdout.write(lines.map((line) => `${line}\n`).join(''));
}

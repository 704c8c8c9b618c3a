/** Reads and edits JSON with comments, as people save it. */
import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  type JSONPath,
  modify,
  type Node,
  type ParseError,
  parse,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import { decode } from '../tools/files/text.js';

const BOM = '\uFEFF';

/** A space in the BOM's place leaves every offset as it is. */
const blankBom = (text: string) => (text.startsWith(BOM) ? ` ${text.slice(1)}` : text);

/** Returns the text with its own line ends, and no BOM. */
export function decodeJsonc(bytes: Buffer): string {
  const file = decode(bytes);
  if (!file) throw new Error('it is not text. Save it as UTF-8.');
  return file.original;
}

/** Returns undefined for a text with nothing but comments. */
export function parseJsonc(text: string): unknown {
  const errors: ParseError[] = [];
  const value = parse(blankBom(text), errors, {
    allowTrailingComma: true,
    allowEmptyContent: true,
  });
  if (errors.length === 0) return value;
  const { offset, length, error } = errors[0];
  const found = text.slice(offset, offset + Math.min(length, 40));
  const line = text.slice(0, offset).split('\n').length;
  const wide = /[^\0-~]/.test(found) ? ' Signs such as commas and quotes must be ASCII.' : '';
  throw new Error(
    `line ${line} is not JSON (${printParseErrorCode(error)} at ${JSON.stringify(found)}).${wide}`,
  );
}

/** Sets a value, and keeps the text's comments, indentation, line ends and BOM. */
export function withValue(whole: string, place: JSONPath, value: unknown): string {
  const bom = whole.startsWith(BOM) ? BOM : '';
  const text = whole.slice(bom.length);
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = {
    insertSpaces: indent[0] === ' ',
    tabSize: indent.length,
    eol: text.includes('\r\n') ? '\r\n' : '\n',
  };
  return bom + applyEdits(text, modify(text, place, value, { formattingOptions }));
}

/** Removes a value that is there. jsonc-parser's own removal would also take the comments before it. */
export function withoutValue(text: string, place: JSONPath): string {
  const plain = blankBom(text);
  const found = findNodeAtLocation(
    parseTree(plain, [], { allowTrailingComma: true }) as Node,
    place,
  ) as Node;
  const node = found.parent?.type === 'property' ? found.parent : found;
  const siblings = node.parent?.children as Node[];
  const commaAfter = ({ offset, length }: Node) => {
    const scanner = createScanner(plain, true);
    scanner.setPosition(offset + length);
    scanner.scan();
    return plain[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined;
  };
  const previous = siblings[siblings.indexOf(node) - 1];
  const comma = commaAfter(node) ?? (previous && commaAfter(previous));
  const before = text.slice(0, node.offset);
  const start =
    /\/\/.*\s*$/.test(before) && !/^\s*,?\s*\n/.test(text.slice(node.offset + node.length))
      ? node.offset
      : before.trimEnd().length;
  const cuts = [{ offset: start, length: node.offset + node.length - start, content: '' }];
  return applyEdits(
    text,
    comma === undefined ? cuts : [...cuts, { offset: comma, length: 1, content: '' }],
  );
}

/** The `lsp` tool: each operation's request, and its answer as lines. */
import type * as Lsp from 'vscode-languageserver-protocol';
import type { Files } from '../files/files.js';
import { notFound, shortened } from '../files/read.js';
import type { ToolArguments } from '../schemas.js';
import { type Call, type Reply, ToolError, type ToolSession } from '../session.js';
import { Output } from '../shell/output.js';
import { fileOf, uriOf } from './server.js';
import type { LanguageServers } from './servers.js';

type Args = ToolArguments<'lsp'>;
type AnySymbol = Lsp.DocumentSymbol | Lsp.SymbolInformation;

const MAX_ITEMS = 200;
const MAX_BYTES = 50_000;
const KINDS = `file module namespace package class method property field constructor enum interface
  function variable constant string number boolean array object key null member struct event operator
  type`.split(/\s+/);

const listOf = <T>(answer: T | T[] | null | undefined) => [answer ?? []].flat() as T[];

class Question {
  readonly #texts = new Map<string, Promise<string[] | undefined>>();

  constructor(
    readonly session: ToolSession,
    readonly files: Files,
    readonly file: string,
    readonly args: Args,
    readonly ask: <Answer>(method: string, params: object) => Promise<Answer>,
  ) {}

  get document() {
    return { textDocument: { uri: uriOf(this.file) } };
  }

  askHere<Answer>(method: string, more = {}): Promise<Answer> {
    const { line, character, operation } = this.args;
    if (!line || !character)
      throw new ToolError(`${operation} needs line and character, each from 1.`);
    const position = { line: line - 1, character: character - 1 };
    return this.ask(`textDocument/${method}`, { ...this.document, position, ...more });
  }

  place(uri: string, { start }: Lsp.Range): string {
    return `${this.session.shown(fileOf(uri))}:${start.line + 1}:${start.character + 1}`;
  }

  /** With the text of its line, if the rules let that be read. */
  async quoted(uri: string, range: Lsp.Range): Promise<string> {
    if (!this.#texts.has(uri))
      this.#texts.set(
        uri,
        this.files.textOf(fileOf(uri)).then((it) => it?.split('\n')),
      );
    const line = (await this.#texts.get(uri))?.[range.start.line] ?? '';
    return `${this.place(uri, range)} ${shortened(line.trim(), 200)}`;
  }

  async locations(method: string, more = {}): Promise<string[]> {
    const found = listOf(await this.askHere<Lsp.Location | Lsp.LocationLink>(method, more));
    const quote = (it: (typeof found)[number]) =>
      'uri' in it
        ? this.quoted(it.uri, it.range)
        : this.quoted(it.targetUri, it.targetSelectionRange);
    return Promise.all(found.slice(0, MAX_ITEMS + 1).map(quote));
  }

  symbols(symbols: AnySymbol[] | null, indent = ''): string[] {
    return listOf(symbols).flatMap((it) => {
      const { uri, range } =
        'location' in it ? it.location : { uri: uriOf(this.file), range: it.selectionRange };
      const line = `${indent}${KINDS[it.kind - 1]} ${it.name} ${this.place(uri, range)}`;
      return [line, ...this.symbols('children' in it ? (it.children ?? []) : [], `${indent}  `)];
    });
  }

  item({ kind, name, uri, selectionRange }: Lsp.CallHierarchyItem): string {
    return `${KINDS[kind - 1]} ${name} ${this.place(uri, selectionRange)}`;
  }

  async calls(method: string, side: 'from' | 'to'): Promise<string[]> {
    const [item] = listOf(await this.askHere<Lsp.CallHierarchyItem[]>('prepareCallHierarchy'));
    const calls =
      item &&
      (await this.ask<Record<typeof side, Lsp.CallHierarchyItem>[]>(`callHierarchy/${method}`, {
        item,
      }));
    return listOf(calls).map((call) => this.item(call[side]));
  }
}

const OPERATIONS: Record<
  Exclude<Args['operation'], 'diagnostics'>,
  (q: Question) => Promise<string[]>
> = {
  async hover(q) {
    const parts = listOf((await q.askHere<Lsp.Hover | null>('hover'))?.contents);
    return parts
      .map((part) => (typeof part === 'string' ? part : part.value).trim())
      .filter(Boolean);
  },
  goToDefinition: (q) => q.locations('definition'),
  goToTypeDefinition: (q) => q.locations('typeDefinition'),
  goToImplementation: (q) => q.locations('implementation'),
  findReferences: (q) => q.locations('references', { context: { includeDeclaration: true } }),
  documentSymbol: async (q) => q.symbols(await q.ask('textDocument/documentSymbol', q.document)),
  workspaceSymbol: async (q) =>
    q.symbols(await q.ask('workspace/symbol', { query: q.args.query ?? '' })),
  async prepareCallHierarchy(q) {
    return listOf(await q.askHere<Lsp.CallHierarchyItem[]>('prepareCallHierarchy')).map((it) =>
      q.item(it),
    );
  },
  incomingCalls: (q) => q.calls('incomingCalls', 'from'),
  outgoingCalls: (q) => q.calls('outgoingCalls', 'to'),
  async signatureHelp(q) {
    const help = await q.askHere<Lsp.SignatureHelp | null>('signatureHelp');
    return listOf(help?.signatures).map(
      ({ label }) => `${label} (at parameter ${(help?.activeParameter ?? 0) + 1})`,
    );
  },
  async completion(q) {
    const answer = await q.askHere<Lsp.CompletionItem[] | Lsp.CompletionList | null>('completion');
    const items = listOf(Array.isArray(answer) ? answer : answer?.items);
    const rank = (item: Lsp.CompletionItem) => item.sortText ?? item.label;
    return items
      .sort((a, b) => (rank(a) < rank(b) ? -1 : 1))
      .map(({ label, detail }) => `${label} ${detail ?? ''}`.trim());
  },
  async renamePreview(q) {
    const { newName } = q.args;
    if (!newName) throw new ToolError('renamePreview needs newName.');
    const edit = await q.askHere<Lsp.WorkspaceEdit | null>('rename', { newName });
    const byFile = [
      ...Object.entries(edit?.changes ?? {}),
      ...listOf(edit?.documentChanges).flatMap((it) =>
        'edits' in it ? [[it.textDocument.uri, it.edits] as const] : [],
      ),
    ];
    const edits = byFile.flatMap(([uri, all]) =>
      all.map((it) => ({ uri, ...(it as Lsp.TextEdit) })),
    );
    const show = async ({ uri, range, newText }: (typeof edits)[number]) =>
      `${await q.quoted(uri, range)}\n  -> ${newText}`;
    return Promise.all(edits.slice(0, MAX_ITEMS + 1).map(show));
  },
};

export async function askServer(
  session: ToolSession,
  files: Files,
  servers: LanguageServers,
  args: Args,
  call: Call,
): Promise<Reply> {
  const { operation } = args;
  const given = session.locate(args.filePath);
  const file = await session.approvePath(call, 'lsp', given, { operation });
  const bytes = await files.bytesOf(given);
  if (!bytes) throw await notFound(session, given);
  const server = await servers.serverFor(file, files.decode(given, bytes).text);
  const question = new Question(session, files, file, args, (method, params) =>
    server.request(method, params, call.signal),
  );
  const lines =
    operation === 'diagnostics'
      ? servers.describe(file, await server.diagnostics(file, call.signal))
      : await OPERATIONS[operation](question);
  const output = new Output(MAX_BYTES, 10 * MAX_ITEMS);
  output.add(
    [...lines.slice(0, MAX_ITEMS), ...(lines.length > MAX_ITEMS ? ['and more'] : [])].join('\n'),
  );
  return {
    title: `${operation} ${session.shown(file)}`,
    output: output.take() || 'Nothing was found.',
  };
}

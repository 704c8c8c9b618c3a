/** `write`, `edit`, `multiedit` and `apply_patch`: each makes drafts, and all are saved one way. */
import { lstatSync } from 'node:fs';
import { createPatch, OMIT_HEADERS } from 'diff';
import { messageOf } from '../../base/errors.js';
import { realPath } from '../../base/host.js';
import { patchHeader } from '../../base/patch-header.js';
import type { LanguageServers } from '../lsp/servers.js';
import type { ToolArguments } from '../schemas.js';
import { type Call, type Reply, ToolError, type ToolSession } from '../session.js';
import { Output } from '../shell/output.js';
import type { Recorder } from '../undo.js';
import { type Change, type Files, modeOf } from './files.js';
import { format } from './format.js';
import { replace } from './match.js';
import { applyHunks, type FilePatch, namesIn, parse } from './patch.js';
import { notFound } from './read.js';
import { decode, EMPTY, encode, type TextFile } from './text.js';

type Edit = ToolArguments<'multiedit'>['edits'][number];

const MAX_FILES = 500;
const MAX_DIAGNOSED = 10;
const DIFF_MS = 500;
const SHOWN_DIFF = { bytes: 20_000, lines: 300 };

interface Draft extends Change {
  /** The form that it is written in, and its text, where it is text. */
  like?: TextFile;
  text?: string;
}

/** A model writes "\n" whatever the file has, and a lone "\r" is its own. */
const typed = (text: string) => text.replaceAll('\r\n', '\n');

export class Editor {
  #last: Promise<unknown> = Promise.resolve();

  constructor(
    readonly session: ToolSession,
    readonly files: Files,
    readonly servers: LanguageServers,
    readonly formats: boolean,
    readonly record: Recorder,
  ) {}

  write({ filePath, content }: ToolArguments<'write'>, call: Call): Promise<Reply> {
    return this.#save(call, async () => {
      const [draft] = await this.#open([filePath]);
      // A file with no lines yet takes the line ends and the BOM that it is given.
      const given = draft.before?.length ? undefined : decode(Buffer.from(content));
      const like = given ?? this.#formOf(draft);
      this.#set(draft, like, given?.text ?? typed(content).replace(/^\uFEFF/, ''));
      return [draft];
    });
  }

  edit(filePath: string, edits: Edit[], call: Call): Promise<Reply> {
    return this.#save(call, async (notes) => {
      const [draft] = await this.#open([filePath]);
      if (!draft.before && edits[0].oldString) throw await notFound(this.session, draft.path);
      const like = this.#formOf(draft);
      let { text } = like;
      for (const [index, edit] of edits.entries()) {
        const which = edits.length > 1 ? `Edit ${index + 1}: ` : '';
        try {
          const made = applyEdit(text, edit);
          text = made.text;
          if (made.way)
            notes.push(
              `${which}oldString was not exact, and was matched by ${made.way}. Check the diff.`,
            );
        } catch (error) {
          throw new ToolError(`${which}${messageOf(error)}\nNothing was changed.`);
        }
      }
      this.#set(draft, like, text);
      return [draft];
    });
  }

  patch(patchText: string, call: Call): Promise<Reply> {
    return this.#save(call, async () => {
      const patches = parse(patchText);
      const names = namesIn(patches);
      if (names.length > MAX_FILES)
        throw new ToolError(`A patch may name ${MAX_FILES} files. Split it.`);
      const drafts = await this.#open(names);
      this.#requirePlainRemovals(patches);
      const draftOf = (name?: string) => drafts[names.indexOf(name as string)] as Draft | undefined;
      for (const { from, to, hunks, mode } of patches) {
        const [source, target] = [draftOf(from), draftOf(to)];
        if (source && !source.after) throw await notFound(this.session, source.path);
        if (target && target !== source && target.after) {
          throw new ToolError(
            `${to} exists already. Update it, or delete it first. Nothing was changed.`,
          );
        }
        if (target) {
          target.mode =
            mode ??
            source?.mode ??
            (source?.before && source !== target ? modeOf(source.path) : undefined);
          if (source && hunks.length === 0) {
            Object.assign(target, { after: source.after, like: source.like, text: source.text });
          } else {
            const like = source?.after ? this.files.decode(source.path, source.after) : EMPTY;
            this.#set(target, like, applyHunks(like.text, hunks, to as string));
          }
        }
        if (source && source !== target)
          Object.assign(source, { after: undefined, text: undefined });
      }
      return [...new Set(drafts)];
    });
  }

  /** A draft for each name, which changes nothing yet. Two names for one file share theirs. */
  async #open(names: string[]): Promise<Draft[]> {
    const paths = names.map((name) => this.session.locate(name));
    await this.files.requireWritable(paths);
    const byFile = new Map<string, Draft>();
    const drafts: Draft[] = [];
    for (const path of paths) {
      let draft = byFile.get(realPath(path));
      if (!draft) {
        const before = await this.files.bytesOf(path);
        draft = { path, before, after: before };
        byFile.set(realPath(path), draft);
      }
      drafts.push(draft);
    }
    this.files.requireSeen([...byFile.values()]);
    return drafts;
  }

  /** A symlink shares its target's draft, so its removal must be all that happens to either. */
  #requirePlainRemovals(patches: FilePatch[]): void {
    const real = (name: string) => realPath(this.session.locate(name));
    for (const patch of patches) {
      const { from, to } = patch;
      if (!from || from === to) continue;
      if (!lstatSync(this.session.locate(from), { throwIfNoEntry: false })?.isSymbolicLink())
        continue;
      const others = patches.flatMap((it) => (it === patch ? [to] : [it.from, it.to]));
      if (!others.some((name) => name && real(name) === real(from))) continue;
      throw new ToolError(
        `${from} is a symlink. Remove it in a patch of its own. Nothing was changed.`,
      );
    }
  }

  #formOf({ path, before }: Draft): TextFile {
    return before ? this.files.decode(path, before) : EMPTY;
  }

  #set(draft: Draft, like: TextFile, text: string): void {
    Object.assign(draft, { like, text, after: encode(like, text, this.session.shown(draft.path)) });
  }

  #diff(drafts: Draft[]): string {
    const options = { context: 3, timeout: DIFF_MS, headerOptions: OMIT_HEADERS };
    const diffOf = ({ path, before, after, text }: Draft) => {
      const name = this.session.shown(path);
      const [from, to] = [before ? name : '/dev/null', after ? name : '/dev/null'];
      const old = (before && decode(before)?.text) ?? '';
      const hunks = text !== undefined && createPatch('', old, text, undefined, undefined, options);
      return patchHeader(from, to) + (hunks || '').trimStart();
    };
    return drafts.map(diffOf).join('');
  }

  /** One at a time, since a model may send several edits of one file at once. */
  async #save(call: Call, make: (notes: string[]) => Promise<Draft[]>): Promise<Reply> {
    const notes: string[] = [];
    const turn = this.#last.then(async () => this.#commit(await make(notes), notes, call));
    this.#last = turn.catch(() => {});
    const { drafts, diff, recorded } = await turn;
    const title = drafts.map(({ path }) => this.session.shown(path)).join(', ');
    if (drafts.length === 0) return { title, output: 'The file has this content already.' };
    this.servers.changed(
      drafts.map(({ path, before, after }) => ({
        path,
        kind: !after ? 'deleted' : before ? 'modified' : 'created',
      })),
    );
    for (const { path, text } of drafts
      .filter((it) => it.text !== undefined)
      .slice(0, MAX_DIAGNOSED)) {
      notes.push(await this.servers.check(path, text as string, call.signal));
    }
    const shown = new Output(SHOWN_DIFF.bytes, SHOWN_DIFF.lines);
    shown.add(diff);
    const output = [`Saved ${title}.`, shown.take().trimEnd(), ...new Set(notes), ...recorded.notes]
      .filter(Boolean)
      .join('\n\n');
    return { title, output, metadata: { diff, ...recorded.metadata } };
  }

  async #commit(all: Draft[], notes: string[], call: Call) {
    const drafts = all.filter(
      ({ before, after, mode }) =>
        mode || (before && after ? !before.equals(after) : before !== after),
    );
    let diff = this.#diff(drafts);
    for (const draft of drafts) {
      await this.session.approvePath(call, 'edit', draft.path, {
        diff: drafts.length > 1 ? this.#diff([draft]) : diff,
      });
    }
    // The user may have taken a while, and used it.
    for (const { path, before } of call.asks ? drafts : []) {
      const now = await this.files.bytesOf(path);
      if (now && before ? now.equals(before) : now === before) continue;
      throw new ToolError(
        `${this.session.shown(path)} has changed since it was read. Read it again.`,
      );
    }
    const checkpoints = await this.files.commit(drafts);
    for (const draft of this.formats ? drafts : []) {
      if (await this.#format(draft, notes, checkpoints)) diff = '';
    }
    return { drafts, diff: diff || this.#diff(drafts), recorded: this.record(checkpoints) };
  }

  /** Returns whether it changed the file, which is saved already whatever happens here. */
  async #format(
    draft: Draft,
    notes: string[],
    checkpoints: (string | undefined)[],
  ): Promise<boolean> {
    const { path, like, text: written, after: before } = draft;
    if (!like || written === undefined || !before) return false;
    try {
      const { text, note } = await format(
        this.session,
        this.files,
        realPath(path),
        written,
        checkpoints,
      );
      if (note) notes.push(note);
      if (text === written || !(await this.files.bytesOf(path))?.equals(before)) return false;
      const after = encode(like, text, this.session.shown(path));
      checkpoints.push(...(await this.files.commit([{ path, before, after }])));
      Object.assign(draft, { text, after });
      return true;
    } catch (error) {
      notes.push(`The file was not formatted: ${messageOf(error)}`);
      return false;
    }
  }
}

function applyEdit(text: string, { oldString, newString, replaceAll = false }: Edit) {
  if (oldString === newString) throw new ToolError('oldString and newString are the same.');
  if (oldString) return replace(text, typed(oldString), typed(newString), replaceAll);
  if (text)
    throw new ToolError('oldString is empty, and the file is not. Use write to replace all of it.');
  return { text: typed(newString), way: '' };
}

/** `git status` and `git diff`: what differs between a commit, the index and the files. */
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { WalkerEntry } from 'isomorphic-git';
import { glob } from '../tools/pattern.js';
import { FLAG, flag, library, type Repository } from './repository.js';

/** A commit's hash, or one of these. Undefined is a history that has no commit yet. */
type Side = string | 'index' | 'files' | undefined;

interface Version {
  oid: string;
  mode: number;
}

export interface Difference {
  file: string;
  before?: Version;
  after?: Version;
}

const WORDS = { A: 'new file', M: 'modified', D: 'deleted' };
const BINARY_PROBE = 8000;

const letterOf = ({ before, after }: Difference) => (!before ? 'A' : after ? 'M' : 'D');

export function isChosen(file: string, paths: string[]): boolean {
  const covers = (chosen: string) =>
    chosen === '.' ||
    `${file}/`.startsWith(`${chosen}/`) ||
    (chosen.includes('*') && glob(chosen).test(file));
  return paths.length === 0 || paths.some(covers);
}

/** isomorphic-git trusts a file's times, and misses a change in the second of the last one. */
async function versionOfFile(
  repository: Repository,
  file: string,
  staged: Version,
): Promise<Version> {
  const status = repository.call.disk.stat(`${repository.at.dir}/${file}`, false);
  const hash = async (object: Buffer) => (await library.hashBlob({ object })).oid;
  const content = contentOfFile(repository, file);
  let oid = await hash(content);
  if (oid !== staged.oid && /true|input/.test(`${await repository.setting('core.autocrlf')}`)) {
    const plain = Buffer.from(content.toString('latin1').replaceAll('\r\n', '\n'), 'latin1');
    if ((await hash(plain)) === staged.oid) oid = staged.oid;
  }
  const mode = status.isSymbolicLink() ? 0o120000 : status.mode & 0o100 ? 0o100755 : 0o100644;
  const ignored = mode !== staged.mode && (await repository.setting('core.filemode')) === 'false';
  return { oid, mode: ignored ? staged.mode : mode };
}

function contentOfFile({ at, call: { disk } }: Repository, file: string): Buffer {
  const place = `${at.dir}/${file}`;
  return disk.stat(place, false).isSymbolicLink()
    ? Buffer.from(disk.readLink(place))
    : disk.read(place);
}

async function versionsIn(repository: Repository, side: Side): Promise<Map<string, Version>> {
  const versions = new Map<string, Version>();
  const map = async (file: string, [entry]: (WalkerEntry | null)[]) => {
    if ((await entry?.type()) === 'blob' && entry)
      versions.set(file, { oid: await entry.oid(), mode: await entry.mode() });
    return true;
  };
  const tree = side === 'index' || side === 'files' ? library.STAGE() : library.TREE({ ref: side });
  if (side) await library.walk({ ...repository.at, trees: [tree], map });
  for (const [file, staged] of side === 'files' ? versions : []) {
    const now = await versionOfFile(repository, file, staged).catch((error) =>
      error.code === 'EACCES' ? staged : undefined,
    );
    if (!now) versions.delete(file);
    else versions.set(file, now);
  }
  return versions;
}

export async function compare(
  repository: Repository,
  from: Side,
  to: Side,
  paths: string[] = [],
): Promise<Difference[]> {
  const [old, fresh] = [await versionsIn(repository, from), await versionsIn(repository, to)];
  return [...new Set([...old.keys(), ...fresh.keys()])]
    .sort()
    .map((file) => ({ file, before: old.get(file), after: fresh.get(file) }))
    .filter(
      ({ file, before, after }) =>
        isChosen(file, paths) && (before?.oid !== after?.oid || before?.mode !== after?.mode),
    );
}

export async function untracked(
  { at, call: { disk } }: Repository,
  force = false,
): Promise<string[]> {
  const tracked = new Set(await library.listFiles(at));
  const found: string[] = [];
  const visit = async (folder: string) => {
    for (const name of disk.list(`${at.dir}/${folder}`).sort()) {
      const file = folder + name;
      if (name === '.git' || tracked.has(file)) continue;
      const isFolder = disk.stat(`${at.dir}/${file}`, false).isDirectory();
      if (!force && (await library.isIgnored({ ...at, filepath: isFolder ? `${file}/` : file })))
        continue;
      if (isFolder) await visit(`${file}/`).catch(() => {});
      else found.push(file);
    }
  };
  await visit('');
  return found;
}

export async function status(repository: Repository): Promise<void> {
  const { values, words, paths } = repository.parse({
    short: flag('s'),
    porcelain: FLAG,
    branch: flag('b'),
  });
  paths.push(...words.map((it) => repository.relative(it)));
  const staged = await compare(repository, await repository.resolve('HEAD'), 'index', paths);
  const unstaged = await compare(repository, 'index', 'files', paths);
  const others = (await untracked(repository)).filter((it) => isChosen(it, paths));
  const branch = await repository.branch();
  if (values.short || values.porcelain) {
    const [left, right] = [staged, unstaged].map(
      (list) => new Map(list.map((it) => [it.file, letterOf(it)])),
    );
    const files = [...new Set([...left.keys(), ...right.keys()])].sort();
    const lines = files.map((file) => `${left.get(file) ?? ' '}${right.get(file) ?? ' '} ${file}`);
    repository.print(
      ...(values.branch ? [`## ${branch ?? 'HEAD (no branch)'}`] : []),
      ...lines,
      ...others.map((it) => `?? ${it}`),
    );
    return;
  }
  const named = (list: Difference[]) =>
    list.map((it) => `${WORDS[letterOf(it)]}:`.padEnd(12) + it.file);
  const sections = Object.entries({
    'Changes to be committed': named(staged),
    'Changes not staged for commit': named(unstaged),
    'Untracked files': others,
  }).flatMap(([title, lines]) =>
    lines.length > 0 ? [`${title}:`, ...lines.map((it) => `\t${it}`), ''] : [],
  );
  repository.print(branch ? `On branch ${branch}` : 'HEAD detached');
  repository.print(...(sections.length > 0 ? sections : ['nothing to commit, working tree clean']));
}

export async function patchOf(
  repository: Repository,
  { file, before, after }: Difference,
  to: Side,
): Promise<string> {
  const blob = async (version?: Version) =>
    Buffer.from(
      version ? (await library.readBlob({ ...repository.at, oid: version.oid })).blob : [],
    );
  const [old, fresh] = [
    await blob(before),
    after && to === 'files' ? contentOfFile(repository, file) : await blob(after),
  ];
  const [a, b] = [before ? `a/${file}` : '/dev/null', after ? `b/${file}` : '/dev/null'];
  const [was, is] = [before?.mode.toString(8), after?.mode.toString(8)];
  const modes = !was
    ? `new file mode ${is}\n`
    : !is
      ? `deleted file mode ${was}\n`
      : was === is
        ? ''
        : `old mode ${was}\nnew mode ${is}\n`;
  const head = `diff --git a/${file} b/${file}\n${modes}`;
  if (old.equals(fresh)) return head;
  if ([old, fresh].some((it) => it.subarray(0, BINARY_PROBE).includes(0)))
    return `${head}Binary files ${a} and ${b} differ\n`;
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY };
  return head + createTwoFilesPatch(a, b, `${old}`, `${fresh}`, undefined, undefined, options);
}

export async function diff(repository: Repository): Promise<number> {
  const { values, words, paths } = repository.parse({
    cached: FLAG,
    staged: FLAG,
    'name-only': FLAG,
    'name-status': FLAG,
    stat: FLAG,
    'exit-code': FLAG,
  });
  const { commits, files } = await repository.splitRevisions(words);
  paths.push(...files);
  const staged = values.cached || values.staged;
  const from = commits[0] ?? (staged ? await repository.resolve('HEAD') : 'index');
  const to = commits[1] ?? (staged ? 'index' : 'files');
  const differences = await compare(repository, from, to, paths);
  for (const it of values.quiet ? [] : differences) {
    if (values['name-only']) repository.print(it.file);
    else if (values['name-status']) repository.print(`${letterOf(it)}\t${it.file}`);
    else if (values.stat)
      repository.print(
        ` ${it.file} | ${(await patchOf(repository, it, to)).match(/^[+-](?!\+\+ |-- )/gm)?.length ?? 0}`,
      );
    else repository.call.write('stdout', await patchOf(repository, it, to));
  }
  return +Boolean((values.quiet || values['exit-code']) && differences.length > 0);
}

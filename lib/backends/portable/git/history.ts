/** `git add`, `rm`, `commit`, `log` and `rev-parse`. */
import type { ReadCommitResult } from 'isomorphic-git';
import { compare, isChosen, patchOf, untracked } from './compare.js';
import { FLAG, flag, library, type Repository, text } from './repository.js';

const ONE_LINE = '%h %s';
const MEDIUM = 'commit %H%nAuthor: %an <%ae>%nDate:   %ad%n%n%w%n';

async function stageChanges(repository: Repository, paths: string[]): Promise<void> {
  for (const { file: filepath, after } of await compare(repository, 'index', 'files', paths)) {
    // It would keep an entry whose times have not moved.
    await library.remove({ ...repository.at, filepath });
    if (after) await library.add({ ...repository.at, filepath, force: true });
  }
}

export async function add(repository: Repository): Promise<void> {
  const { values, words, paths } = repository.parse({
    all: flag('A'),
    update: flag('u'),
    force: flag('f'),
  });
  const chosen = [...words.map((it) => repository.relative(it)), ...paths];
  if (chosen.length === 0 && !values.all && !values.update)
    throw new Error('nothing specified, nothing added');
  const others = values.update ? [] : await untracked(repository, values.force);
  const known = [...others, ...(await library.listFiles(repository.at))];
  const unknown = chosen.find((it) => it !== '.' && !known.some((file) => isChosen(file, [it])));
  if (unknown) throw new Error(`pathspec '${unknown}' did not match any files, or is ignored`);
  await stageChanges(repository, chosen);
  for (const filepath of others.filter((file) => isChosen(file, chosen)))
    await library.add({ ...repository.at, filepath, force: true });
}

export async function rm(repository: Repository): Promise<void> {
  const { values, words, paths } = repository.parse({
    cached: FLAG,
    recursive: flag('r'),
    force: flag('f'),
  });
  const chosen = [...words.map((it) => repository.relative(it)), ...paths];
  const files = (await library.listFiles(repository.at)).filter((it) => isChosen(it, chosen));
  if (chosen.length === 0 || files.length === 0)
    throw new Error('the pathspec did not match any files');
  if (!values.recursive && files.some((it) => !chosen.includes(it)))
    throw new Error('not removing a folder without -r');
  const differences = await compare(repository, await repository.resolve('HEAD'), 'files', chosen);
  const changed = differences.find(({ after }) => after);
  if (changed && !values.cached && !values.force)
    throw new Error(`'${changed.file}' has local modifications`);
  for (const filepath of files) {
    if (!values.cached) {
      await repository.at.fs.promises
        .unlink(`${repository.at.dir}/${filepath}`)
        .catch((error: Error) => {
          if (Object(error).code !== 'ENOENT') throw error;
        });
    }
    await library.remove({ ...repository.at, filepath });
  }
}

async function authorOf(repository: Repository): Promise<{ name: string; email: string }> {
  const { GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL } = repository.call.env;
  return {
    name: GIT_AUTHOR_NAME ?? (await repository.setting('user.name')) ?? 'sandbox',
    email: GIT_AUTHOR_EMAIL ?? (await repository.setting('user.email')) ?? 'sandbox@localhost',
  };
}

export async function commit(repository: Repository): Promise<number> {
  const { values, words, paths } = repository.parse({
    message: { ...text('m'), multiple: true },
    all: flag('a'),
    'allow-empty': FLAG,
  });
  if (!values.message || words.length + paths.length > 0)
    throw new Error('give a message with -m, and no paths');
  if (await repository.resolve('MERGE_HEAD')) throw new Error('a merge cannot be finished here');
  if (values.all) await stageChanges(repository, []);
  const staged = await compare(repository, await repository.resolve('HEAD'), 'index');
  if (staged.length === 0 && !values['allow-empty']) {
    repository.print('nothing to commit');
    return 1;
  }
  const message = values.message.join('\n\n');
  const oid = await library.commit({
    ...repository.at,
    message,
    author: await authorOf(repository),
  });
  const branch = (await repository.branch()) ?? 'detached HEAD';
  if (!values.quiet) repository.print(`[${branch} ${oid.slice(0, 7)}] ${message.split('\n')[0]}`);
  return 0;
}

function formatted(format: string, { oid, commit: { author, message } }: ReadCommitResult): string {
  const [subject, ...body] = message.trimEnd().split('\n');
  const fields: Record<string, string | number> = {
    ...{ H: oid, h: oid.slice(0, 7), s: subject, b: body.join('\n').trim(), B: message, n: '\n' },
    ...{ an: author.name, ae: author.email, at: author.timestamp },
    ad: new Date(author.timestamp * 1000).toUTCString(),
    w: message.trimEnd().replace(/^/gm, '    '),
  };
  return format.replace(/%(a[netd]|[HhsbBnw])/g, (_, name) => String(fields[name]));
}

export async function log(repository: Repository): Promise<void> {
  repository.call.args = repository.call.args.map((it) => it.replace(/^-(?=\d+$)/, '-n'));
  const pretty = { type: 'string' } as const;
  const { values, words, paths } = repository.parse({
    oneline: FLAG,
    'max-count': text('n'),
    format: pretty,
    pretty,
    patch: flag('p'),
  });
  const { commits: named, files } = await repository.splitRevisions(words);
  if (named.length > 1 || paths.push(...files) > 1)
    throw new Error('it takes one commit and one path here, and no range');
  const ref = named[0] ?? (await repository.require('HEAD'));
  const given = values.oneline ? 'oneline' : (values.format ?? values.pretty);
  const format = given === 'oneline' ? ONE_LINE : (given?.replace(/^t?format:/, '') ?? MEDIUM);
  const depth = values['max-count'] === undefined ? undefined : Number(values['max-count']);
  const commits = await library.log({
    ...repository.at,
    ref,
    depth,
    filepath: paths[0],
    force: true,
  });
  for (const it of commits.slice(0, depth)) {
    repository.print(formatted(format, it));
    for (const difference of values.patch
      ? await compare(repository, it.commit.parent[0], it.oid, paths)
      : [])
      repository.call.write('stdout', await patchOf(repository, difference, it.oid));
  }
}

export async function revParse(repository: Repository): Promise<void> {
  const { values, words } = repository.parse({
    short: FLAG,
    'abbrev-ref': FLAG,
    'show-toplevel': FLAG,
    verify: FLAG,
  });
  if (values['show-toplevel']) repository.print(repository.at.dir);
  for (const word of words) {
    if (values['abbrev-ref'])
      repository.print((word === 'HEAD' && (await repository.branch())) || word);
    else repository.print((await repository.require(word)).slice(0, values.short ? 7 : undefined));
  }
}

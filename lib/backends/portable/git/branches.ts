/** `git branch`, `checkout` and `switch`. */
import { compare } from './compare.js';
import { FLAG, flag, library, type Repository, text } from './repository.js';

async function create(repository: Repository, ref: string, start?: string): Promise<void> {
  await library.branch({
    ...repository.at,
    ref,
    object: await repository.require(start ?? 'HEAD'),
  });
}

async function nameUnborn({ at }: Repository, name: string): Promise<void> {
  await library.writeRef({
    ...at,
    ref: 'HEAD',
    value: `refs/heads/${name}`,
    symbolic: true,
    force: true,
  });
}

async function remove(repository: Repository, ref: string, force = false): Promise<void> {
  const { at } = repository;
  const [ancestor, oid] = [await repository.require(ref), await repository.require('HEAD')];
  if (ref === (await repository.branch()))
    throw new Error(`cannot delete the current branch '${ref}'`);
  if (
    !force &&
    ancestor !== oid &&
    !(await library.isDescendent({ ...at, oid, ancestor, depth: -1 }))
  )
    throw new Error(`the branch '${ref}' is not fully merged. Use -D to delete it.`);
  await library.deleteBranch({ ...at, ref });
}

export async function branch(repository: Repository): Promise<void> {
  const options = {
    delete: flag('d'),
    D: flag('D'),
    move: flag('m'),
    M: flag('M'),
    all: flag('a'),
    list: FLAG,
    'show-current': FLAG,
  };
  const { values, words } = repository.parse(options);
  const { at } = repository;
  const current = await repository.branch();
  if (values['show-current']) return repository.print(...(current ? [current] : []));
  if (values.delete || values.D) {
    for (const ref of words) await remove(repository, ref, values.D);
  } else if (values.move || values.M) {
    const [ref, oldref = current ?? 'HEAD'] = words.toReversed();
    if (!(await repository.resolve('HEAD'))) await nameUnborn(repository, ref);
    else if (ref !== oldref)
      await library.renameBranch({ ...at, ref, oldref, checkout: oldref === current });
  } else if (words.length > 0 && !values.list) {
    await create(repository, words[0], words[1]);
  } else {
    const remote = values.all ? await library.listBranches({ ...at, remote: 'origin' }) : [];
    const names = [
      ...(await library.listBranches(at)),
      ...remote.map((it) => `remotes/origin/${it}`),
    ];
    repository.print(...names.map((name) => `${name === current ? '*' : ' '} ${name}`));
  }
}

async function restore(repository: Repository, paths: string[], from = 'index'): Promise<void> {
  const { at, call } = repository;
  const tracked = await compare(repository, undefined, from, paths);
  if (tracked.length === 0)
    throw new Error(`pathspec '${paths[0]}' did not match any file known to git`);
  for (const { file, before } of await compare(repository, from, 'files', paths)) {
    if (!before) continue;
    const { blob } = await library.readBlob({ ...at, oid: before.oid });
    const folders = file.split('/').slice(0, -1);
    for (const depth of folders.keys())
      await at.fs.promises
        .mkdir(`${at.dir}/${folders.slice(0, depth + 1).join('/')}`)
        .catch(() => {});
    await at.fs.promises.unlink(`${at.dir}/${file}`).catch(() => {});
    if (before.mode === 0o120000)
      call.disk.symlink(Buffer.from(blob).toString(), `${at.dir}/${file}`);
    else call.disk.write(`${at.dir}/${file}`, blob, before.mode);
    if (from !== 'index') await library.add({ ...at, filepath: file, force: true });
  }
}

/** isomorphic-git would drop what is staged, so only the files that differ are checked out. */
async function moveHead(repository: Repository, ref: string, force = false): Promise<void> {
  const { at } = repository;
  const head = await repository.resolve('HEAD');
  const target = (await repository.resolve(ref)) ?? (await repository.require(`origin/${ref}`));
  const filepaths = (await compare(repository, head, target)).map(({ file }) => file);
  for (const side of filepaths.length > 0 && !force ? ['index', 'files'] : []) {
    const [changed] = await compare(repository, head, side, filepaths);
    if (changed) throw new Error(`your local changes to '${changed.file}' would be overwritten`);
  }
  // So that a refusal does not leave it half done.
  for (const file of filepaths) repository.call.disk.requireAllowed(`${at.dir}/${file}`);
  const named = /[~^]/.test(ref) || target.startsWith(ref) ? target : ref;
  const scope = force ? { force } : { filepaths, noCheckout: filepaths.length === 0 };
  await library.checkout({ ...at, ref: named, noUpdateHead: false, ...scope });
}

export const switchTo = (repository: Repository) => checkout(repository, false);

export async function checkout(repository: Repository, takesPaths = true): Promise<void> {
  const { values, words, paths } = repository.parse({
    branch: text('b'),
    create: text('c'),
    force: flag('f'),
  });
  const fresh = values.branch ?? values.create;
  const [first] = words;
  const known =
    first && ((await repository.resolve(first)) ?? (await repository.resolve(`origin/${first}`)));
  const ref = known || fresh || !takesPaths || paths.length > 0 ? words.shift() : undefined;
  paths.push(...words.map((it) => repository.relative(it)));
  if (paths.length > 0 && (fresh || !takesPaths)) throw new Error('it takes no paths here');
  if (paths.length > 0) return restore(repository, paths, ref && (await repository.require(ref)));
  if (ref === 'HEAD' && !fresh)
    return values.force ? restore(repository, ['.'], await repository.require(ref)) : undefined;
  if (fresh && !(await repository.resolve('HEAD'))) {
    await nameUnborn(repository, fresh);
  } else if (fresh) {
    await create(repository, fresh, ref);
    await moveHead(repository, fresh);
  } else if (!ref) {
    throw new Error('name a branch or a path');
  } else {
    await moveHead(repository, ref, values.force);
  }
  const news = fresh ? `a new branch '${fresh}'` : `branch '${ref}'`;
  if (!values.quiet) repository.call.write('stderr', `Switched to ${news}\n`);
}

// What a shell that remembers adds to a command.
import { makeFolder } from '../api/support/fixture.mjs';
import { compare, median, sandboxed } from './measure.mjs';

/** A command's process is made during the one before, so each side has to follow itself. */
async function inARow(work) {
  const times = [];
  for (let round = 0; round < 6; round++) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return median(times.slice(1));
}

export default async function (sandbox) {
  const project = makeFolder({ 'sub/note': '' });
  const shell = sandbox.openShell(project);
  async function run() {
    const { exitCode, stderr } = await shell.run('true');
    if (exitCode !== 0) throw new Error(stderr);
  }
  const race = (name) =>
    compare(name, {
      target: 1.5,
      rounds: 60,
      ours: () => inARow(run),
      baseline: () => inARow(() => sandboxed(sandbox, 'true', project)),
    });
  await race('shell: run against execute');
  await shell.run('cd sub; export A=1 PATH=$PWD:$PATH; twice() { echo "$1$1"; }');
  await race('  with a folder, variables and a function');
  await shell.close();
}

// What a shell that remembers adds to a command.
import { makeFolder } from '../api/support/fixture.mjs';
import { compare, sandboxed } from './measure.mjs';

export default async function (sandbox) {
  const project = makeFolder({ 'sub/note': '' });
  const shell = sandbox.openShell(project);
  const race = (name) =>
    compare(name, {
      target: 1.5,
      rounds: 500,
      async ours() {
        const { exitCode, stderr } = await shell.run('true');
        if (exitCode !== 0) throw new Error(stderr);
      },
      baseline: () => sandboxed(sandbox, 'true', project),
    });
  await race('shell: run against execute');
  await shell.run('cd sub; export A=1 PATH=$PWD:$PATH; twice() { echo "$1$1"; }');
  await race('  with a folder, variables and a function');
  await shell.close();
}

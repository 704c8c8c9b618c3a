// Repositories for the tests of what git trusts.
import { needs, onHost } from './files.mjs';
import { exists, home, setUp, writeFiles } from './fixture.mjs';

writeFiles(home, {
  '.gitconfig': `[user]\nname = Li\nemail = li@example.test\n[init]\ndefaultBranch = main
[protocol "file"]\nallow = always\n[advice]\naddEmbeddedRepo = false\n`,
});
export const git = needs('git');
export const INIT = 'git init -q; echo a > a; git add a; git commit -qm first';

/** A workspace that is a repository, with a program that leaves a mark if the host ever runs it. */
export function setUpRepository(t, hostScript = '') {
  const fixture = setUp(t);
  const { workspace, outside } = fixture;
  writeFiles(workspace, {
    payload: `#!/bin/sh\ntouch ${outside}/ran\n`,
    unsafe: `[core]\nfsmonitor = ${workspace}/payload\n`,
  });
  onHost(`${INIT}; ${hostScript}`, workspace);
  const hostRunsPayload = (folder = '.') => {
    onHost(`cd ${folder} && { git status; git commit --allow-empty -m next; } || true`, workspace);
    return exists(outside, 'ran');
  };
  return { ...fixture, hostRunsPayload };
}

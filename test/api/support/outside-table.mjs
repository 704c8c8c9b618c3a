// A yes to a write outside the writable folders, on each kind of Linux host that has a broker.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { firstOutput, onHost } from './files.mjs';
import { exists, makeFolder, read, setHostEnv, setUp } from './fixture.mjs';

const FILES = {
  'project/file': 'mine\n',
  'out/old': 'old\n',
  'out/other': 'SECRET\n',
  '.bashrc': '# start\n',
  '.ssh/id': 'SECRET\n',
};

export function testOutside(type) {
  /** It gives `answers` in turn, and then the last of them. `asked` has the targets, from "~". */
  function answering(t, ...answers) {
    const home = makeFolder(FILES);
    setHostEnv(t, { HOME: home });
    const asked = [];
    const onAsk = ({ target }) => {
      asked.push(target.replace(home, '~'));
      return answers.length > 1 ? answers.shift() : answers[0];
    };
    const { sandbox } = setUp(t, { onAsk });
    assert.equal(sandbox.getStatus().type, type);
    const run = (command, config) => sandbox.execute(command, `${home}/project`, config);
    async function output(command, config) {
      const { exitCode, stdout, stderr, violations } = await run(command, config);
      assert.deepEqual({ exitCode, violations }, { exitCode: 0, violations: [] }, stderr);
      return stdout;
    }
    return { home, sandbox, asked, run, output };
  }

  test('the command that asked goes on, reads what it wrote, and can be undone', async (t) => {
    const { home, sandbox, asked, run } = answering(t, 'allow');
    const result = await run(`echo 1 >> ~/out/old && echo 2 > ~/out/新 && echo 3 > ~/top &&
      cat ~/out/old ~/out/新 ~/top && chmod +x ~/out/新 && ! cat ~/out/other 2>/dev/null`);
    assert.deepEqual([result.exitCode, result.stdout], [0, 'old\n1\n2\n3\n'], result.stderr);
    assert.deepEqual(asked, ['~/out/old', '~/out/新', '~/top']);
    assert.deepEqual(result.changes.map(({ kind }) => kind).sort(), [
      'created',
      'created',
      'modified',
    ]);
    assert.equal(read(home, 'out/新'), '2\n');
    assert.deepEqual((await sandbox.undo(result.checkpoint)).skipped, []);
    assert.deepEqual([read(home, 'out/old'), exists(home, 'top')], ['old\n', false]);
  });

  test('a yes is for no other command, later or at the same time', async (t) => {
    const { home, sandbox, run } = answering(t, 'allow', 'deny');
    const workspace = `${home}/project`;
    const attempt = 'cat ~/out/old; echo stolen > ~/out/old';
    const other = sandbox.spawn(`echo up; read _; ${attempt}`, workspace);
    await firstOutput(other);
    const allowed = sandbox.spawn('echo 1 > ~/out/old && echo up; read _', workspace);
    await firstOutput(allowed);
    other.stdin.end('\n');
    assert.equal((await other.result).stdout, 'up\n');
    allowed.stdin.end('\n');
    await allowed.result;
    const later = await run(attempt);
    assert.deepEqual([later.stdout, later.violations.length], ['', 1]);
    assert.equal(read(home, 'out/old'), '1\n');
  });

  test('allow-session opens the path to later commands, until it is revoked', async (t) => {
    const { sandbox, asked, run, output } = answering(t, 'allow-session', 'deny');
    await output('echo 1 > ~/out/new');
    assert.equal(await output('cat ~/out/new; echo 2 > ~/out/new'), '1\n');
    assert.equal(asked.length, 1);
    sandbox.revokePermission(sandbox.listPermissions()[0].id);
    const { stdout, violations } = await run('cat ~/out/new; echo 3 > ~/out/new');
    assert.deepEqual([stdout, violations.length], ['', 1]);
  });

  test('a yes to a new folder covers the work in it, and leads nowhere else', async (t) => {
    const { home, asked, run, output } = answering(t, 'allow');
    await output(`mkdir ~/made && cd ~/made && git init -q . && cp ~/project/file . && git add . &&
      git -c user.name=Li -c user.email=li@example.com commit -qm first && mkdir -p a/b &&
      mv file a/b && ln -s ../out/other link && ! cat link ../out/other 2>/dev/null`);
    assert.deepEqual([asked, read(home, 'made/a/b/file')], [['~/made'], 'mine\n']);
    await output('mkdir ~/gone && touch ~/gone/f && rm -r ~/gone && ! test -e ~/gone');

    const { violations } = await run(`mkdir ~/more && cd ~/more && git init -q .
      echo evil > .git/hooks/pre-commit; ln -s ../.bashrc rc; echo evil >> rc`);
    assert.equal(violations.length, 2);
    assert.deepEqual(
      [exists(home, 'more/.git/hooks/pre-commit'), read(home, '.bashrc')],
      [false, FILES['.bashrc']],
    );
  });

  test('a file can be removed, replaced and edited in a folder that may only be read', async (t) => {
    const { home, asked, output } = answering(t, 'allow');
    const config = { allowRead: ['.', '~/out'] };
    await output('rm ~/out/other && mv file ~/out/moved', config);
    await output('sed -i s/old/new/ ~/out/old', config);
    assert.deepEqual(asked, ['~/out/other', '~/out/moved', '~/out']);
    assert.equal(onHost('ls; cat *', `${home}/out`), 'moved\nold\nmine\nnew\n');
  });

  test('nothing is asked that a yes could not deliver', async (t) => {
    const { home, asked, run, output } = answering(t, 'allow');
    fs.symlinkSync('.ssh', `${home}/keys`);
    fs.symlinkSync('../.bashrc', `${home}/out/rc`);
    onHost('git init -q repo', home);
    const denyRead = ['~/.ssh', '~/out/other'];
    for (const command of [
      'echo x >> ~/.bashrc',
      'echo x > ~/.profile',
      'echo x > ~/.ssh/config',
      'echo x > ~/keys/config',
      'echo x > ~/out/rc',
      'echo x > ~/missing/file',
      'mktemp ~/XXXXXX',
      'mktemp ~/out/XXXXXX',
      'mkdir ~/out/__pycache__',
      'echo x > ~/repo/.git/hooks/pre-commit',
      'echo x >> ~/repo/.git/config',
      'dd if=file of=~/out/old conv=excl',
    ])
      assert.notEqual((await run(command, { denyRead })).exitCode, 0, command);
    assert.deepEqual(asked, []);
    await output('mktemp ~/out/XXXXXX');
  });

  test('a symlink cannot take the place of a path that was allowed', async (t) => {
    const { home, run } = answering(t, 'allow-session');
    const { stdout } = await run(
      'touch ~/out/new && rm ~/out/new && echo gone; ln -s other ~/out/new',
    );
    assert.equal(stdout, 'gone\n');
    assert.deepEqual(fs.readdirSync(`${home}/out`), ['old', 'other']);
  });

  test('a yes for the session follows no symlink that is made later', async (t) => {
    const { home, run, output } = answering(t, 'allow-session', 'deny');
    onHost('mkdir sub && echo 1 > sub/other', home);
    await output('echo 2 > ~/sub/other');
    assert.equal(await output('cat ~/sub/other'), '2\n');
    onHost('rm -r sub && ln -s out sub', home);
    const { stdout } = await run('cat ~/sub/other ~/out/other; echo 3 > ~/out/other');
    assert.deepEqual([stdout, read(home, 'out/other')], ['', FILES['out/other']]);
  });

  test("a yes for the session gives way to a later command's deny lists", async (t) => {
    const { home, run, output } = answering(t, 'allow-session', 'deny');
    await output('echo 1 > ~/out/old');
    assert.equal((await run('cat ~/out/old', { denyRead: ['~/out'] })).stdout, '');
    await run('echo 2 > ~/out/old', { denyWrite: ['~/out'] });
    assert.equal(await output('cat ~/out/old'), '1\n');
    assert.equal(read(home, 'out/old'), '1\n');
  });

  test('a command keeps its path when another is allowed the same one', async (t) => {
    const { home, sandbox } = answering(t, 'allow');
    const script = 'echo 1 > ~/out/old && echo up; read _; cat ~/out/old';
    const [first, second] = [script, `echo up; read _; echo 2 >> ~/out/old`].map((command) =>
      sandbox.spawn(command, `${home}/project`),
    );
    await Promise.all([first, second].map(firstOutput));
    second.stdin.end('\n');
    await second.result;
    first.stdin.end('\n');
    assert.equal((await first.result).stdout, 'up\n1\n2\n');
  });

  test('tar and a local git clone work in a folder that was allowed', async (t) => {
    const { home, asked, output } = answering(t, 'allow');
    const config = { allowRead: ['.', '~/out'] };
    await output('mkdir -m 750 d && tar cf a.tar d && tar xpf a.tar -C ~/out', config);
    assert.equal(fs.statSync(`${home}/out/d`).mode & 0o777, 0o750);
    await output(`git init -q . && git add file &&
      git -c user.name=Li -c user.email=li@example.com commit -qm first && git clone -q . ~/copy`);
    assert.deepEqual([asked, read(home, 'copy/file')], [['~/out/d', '~/copy'], 'mine\n']);
  });

  test('a pattern for everywhere still holds in a folder that was allowed', async (t) => {
    const { home, asked, run } = answering(t, 'allow', 'deny');
    await run('mkdir ~/made; touch ~/made/a.txt ~/made/a.pem', { denyWrite: ['**/*.pem'] });
    assert.deepEqual(asked, ['~/made', '~/made/a.pem']);
    assert.deepEqual(fs.readdirSync(`${home}/made`), ['a.txt']);
  });
}

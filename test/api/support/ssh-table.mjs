// What holds of sshAgent on every kind of Linux host, with OpenSSH's own client, agent and ssh-keygen.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { test } from 'node:test';
import { exists, makeFolder, read, setHostEnv, setUp, writeFiles } from './fixture.mjs';
import { makeKey, setUpSshUser } from './ssh-server.mjs';

const HOST = '127.0.0.1';
const SSH = 'ssh -o BatchMode=yes';
const PRELUDE = `import os, socket, struct
def connect():
    s = socket.socket(socket.AF_UNIX); s.connect(os.environ['SSH_AUTH_SOCK']); return s
def answer(s):
    try: head = s.recv(4, socket.MSG_WAITALL)
    except ConnectionResetError: head = b''
    return s.recv(struct.unpack('>I', head)[0], socket.MSG_WAITALL)[0] if head else 'closed'
`;
const python = (code) => ['python3', '-c', PRELUDE + code];
const sshHints = ({ hints = [] }) => hints.filter(({ kind }) => kind === 'ssh');

export function testSsh(type) {
  async function setUpSsh(t) {
    const user = await setUpSshUser(t, HOST);
    const { sandbox } = setUp(t);
    const workspace = `${user.home}/project`;
    const allowedDomains = [`${HOST}:${user.server.port}`];
    const config = { sshAgent: true, networkEnabled: true, allowedDomains };
    const run = (command, more) => sandbox.execute(command, workspace, { ...config, ...more });
    assert.equal(sandbox.getStatus().type, type);
    async function output(command, more) {
      const { exitCode, stdout, stderr } = await run(command, more);
      assert.equal(exitCode, 0, stderr);
      return stdout;
    }
    return { ...user, sandbox, workspace, run, output };
  }

  test('clone and push go through the agent, an alias and the known hosts', async (t) => {
    const { run, server } = await setUpSsh(t);
    const script =
      'git clone -q work:r.git r && cd r && git commit -q --allow-empty -m one && git push -q origin HEAD:main';
    const { exitCode, stderr, violations } = await run(script);
    assert.deepEqual([exitCode, violations], [0, []], stderr);
    const log = execFileSync('git', ['log', '--format=%s'], { cwd: `${server.folder}/r.git` });
    assert.equal(String(log), 'one\n');
  });

  test('it works where the home folder is readable, and the keys stay hidden', async (t) => {
    const { output, home } = await setUpSsh(t);
    const script = `! cat ${home}/.ssh/work && ${SSH} work echo in`;
    assert.equal(await output(script, { allowRead: ['.', '~'] }), 'in\n');
  });

  test('ssh -i takes the path of a private key', async (t) => {
    const { output, append, server } = await setUpSsh(t);
    append('.ssh/config', `Host bare\nHostName ${HOST}\nPort ${server.port}\nUser git\n`);
    assert.equal(await output(`${SSH} -o IdentitiesOnly=yes -i ~/.ssh/work bare echo in`), 'in\n');
  });

  test('a commit is signed by either half of a key, with the network off', async (t) => {
    const { output, run, home, append, publicKey, workspace } = await setUpSsh(t);
    writeFiles(home, { signers: `li@example.com ${publicKey}`, 'keys/sign.pub': publicKey });
    await output('git init -q');
    const commit = 'git commit -qS --allow-empty -m signed';
    const verify = ['-c', `gpg.ssh.allowedSignersFile=${home}/signers`, 'verify-commit', 'HEAD'];
    for (const key of ['~/.ssh/work.pub', `${home}/.ssh/work`, '~/keys/sign.pub']) {
      append('.gitconfig', `[user]\nsigningkey = ${key}\n`);
      await output(commit, { networkEnabled: false });
      execFileSync('git', verify, { cwd: workspace, stdio: 'pipe' });
    }
    const [hint] = sshHints(await run(commit, { sshAgent: false }));
    assert.equal(hint.detail, 'off');
    assert.match(hint.message, /sshAgent/);
  });

  test('a long list of signing keys in the repository stops nothing, and the last one counts', async (t) => {
    const { output, home, workspace, publicKey } = await setUpSsh(t);
    const deep = `${workspace}/${'a/'.repeat(600)}`;
    const keys = [
      ...Array.from({ length: 400 }, (_, index) => deep + index),
      `${home}/keys/own.pub`,
    ];
    writeFiles(home, { 'keys/own.pub': publicKey });
    fs.mkdirSync(deep, { recursive: true });
    execFileSync('git', ['init', '-q'], { cwd: workspace });
    fs.appendFileSync(
      `${workspace}/.git/config`,
      `[user]\n${keys.map((key) => `signingkey = ${key}\n`).join('')}`,
    );
    assert.equal((await output(['cat', keys.at(-1)])).trim(), publicKey.trim());
  });

  test('the network rules still decide the destination', async (t) => {
    const { run, server } = await setUpSsh(t);
    const { exitCode, violations } = await run(`${SSH} work true`, { networkEnabled: false });
    assert.notEqual(exitCode, 0);
    if (type === 'landlock') assert.equal(violations[0].target, `${HOST}:${server.port}`);
    assert.equal((await run(`${SSH} work true`)).exitCode, 0);
  });

  test('no private key is readable, by a symlink, a wrong name or an Include', async (t) => {
    const { output, home, append, publicKey } = await setUpSsh(t);
    const secret = read(home, '.ssh/work');
    writeFiles(home, { '.ssh/misnamed.pub': secret, '.ssh/both.pub': publicKey + secret });
    fs.symlinkSync('work', `${home}/.ssh/linked.pub`);
    append('.ssh/known_hosts', secret);
    append('.ssh/config', 'Include work\nUserKnownHostsFile ~/.ssh/work\n');
    const files = 'work misnamed.pub linked.pub both.pub known_hosts config';
    const seen = await output(
      `for f in ${files}; do cat ~/.ssh/$f ${home}/.ssh/$f; done; cat "$TMPDIR"/../ssh/*; true`,
    );
    assert.ok(seen.includes(publicKey));
    // A private key's file holds the public half too.
    const lines = secret.split('\n').filter((line) => !publicKey.includes(line));
    assert.ok(lines.length > 5);
    for (const line of lines) assert.ok(!seen.includes(line), line);
  });

  test('no option that runs a program or holds a secret is carried', async (t) => {
    const { output, append, workspace } = await setUpSsh(t);
    const ran = `touch ${workspace}/ran`;
    append(
      '.ssh/config',
      `# SECRET\nHost *\nProxyCommand ${ran}\nKnownHostsCommand ${ran}\nSetEnv TOKEN=SECRET\nForwardAgent yes
      Match host x EXEC "${ran}"\nUser wrong\nMatch=!exec "${ran}"\nUser wrong\nMatch originalhost x\nUser right\n`,
    );
    const seen = await output('ssh -G x; cat ~/.ssh/config');
    assert.match(seen, /^user right$/m);
    assert.doesNotMatch(seen, /SECRET|touch|wrong|forwardagent yes/);
    assert.equal(await output(`${SSH} work echo in`), 'in\n');
    assert.ok(!exists(workspace, 'ran'));
  });

  test('a config that includes itself ends, and a change holds for the next command', async (t) => {
    const { output, append } = await setUpSsh(t);
    append('.ssh/config', 'Include config config config\n');
    assert.match(await output('ssh -G new'), /^port 22$/m);
    append('.ssh/config', 'Host new\nPort 2200\n');
    assert.match(await output('ssh -G new'), /^port 2200$/m);
  });

  test('a file that denyRead singles out stays hidden', async (t) => {
    const { run, publicKey } = await setUpSsh(t);
    for (const entry of ['~/.ssh/work.pub', '**/work.pub']) {
      const result = await run('cat ~/.ssh/work.pub', { denyRead: ['~/.ssh', entry] });
      assert.equal(result.stdout, '', entry);
    }
    assert.equal((await run('cat ~/.ssh/work.pub')).stdout, publicKey);
  });

  test('a command can list the keys, but not add, remove or lock them', async (t) => {
    const { output, workspace } = await setUpSsh(t);
    makeKey(`${workspace}/new`);
    const before = String(execFileSync('ssh-add', ['-L']));
    const script = '! ssh-add new && ! ssh-add -D && ! ssh-add -d ~/.ssh/work.pub && ssh-add -L';
    assert.equal(await output(script), before);
    const everyType = `s = connect()
s.sendall(b''.join(struct.pack('>IBI', 5, kind, 0) for kind in range(256) if kind != 11) + struct.pack('>IB', 1, 11))
print({answer(s) for _ in range(255)}, answer(s))`;
    assert.equal(await output(python(everyType)), '{5} 12\n');
    assert.equal(String(execFileSync('ssh-add', ['-L'])), before);
  });

  test('a message that is too large, or a connection too many, is refused', async (t) => {
    const { output } = await setUpSsh(t);
    const code = `for size in 0, 256 * 1024 + 1:
    s = connect(); s.sendall(struct.pack('>I', size)); print(answer(s))
s = connect(); s.sendall(struct.pack('>I', 256 * 1024) + bytes(256 * 1024)); print(answer(s))
held = [s]
try:
    while len(held) < 100: held.append(connect())
except ConnectionRefusedError: print(len(held))`;
    assert.equal(await output(python(code)), 'closed\nclosed\n5\n64\n');
  });

  test('another command of the session cannot use the agent', async (t) => {
    const { sandbox, workspace, run } = await setUpSsh(t);
    const script = 'echo $SSH_AUTH_SOCK; read _; ssh-add -l';
    const given = sandbox.spawn(script, workspace, { sshAgent: true });
    const socket = String((await once(given.stdout, 'data'))[0]).trim();
    for (const path of [socket, process.env.SSH_AUTH_SOCK]) {
      const other = await run('ssh-add -l', { sshAgent: false, env: { SSH_AUTH_SOCK: path } });
      assert.deepEqual([other.exitCode, sshHints(other)[0].detail], [2, 'off']);
    }
    assert.equal((await run('cat ~/.ssh/known_hosts', { sshAgent: false })).stdout, '');
    given.stdin.end('\n');
    assert.equal((await given.result).exitCode, 0);
  });

  test("a server that is no agent gets none of the command's bytes", async (t) => {
    const { output } = await setUpSsh(t);
    const received = [];
    const server = net.createServer((socket) =>
      socket
        .on('error', () => {})
        .on('data', (bytes) => {
          received.push(bytes);
          socket.write(Buffer.from([0, 0, 0, 1, 5]));
        }),
    );
    const path = `${makeFolder()}/other`;
    await once(server.listen(path), 'listening');
    t.after(() => server.close());
    setHostEnv(t, { SSH_AUTH_SOCK: path });
    const code = `s = connect()
try: s.sendall(struct.pack('>IB', 6, 13) + b'hello')
except OSError: pass
print(answer(s))`;
    assert.equal(await output(python(code)), 'closed\n');
    assert.deepEqual([...Buffer.concat(received)], [0, 0, 0, 1, 11]);
  });

  test('a hint tells of an unknown host, a missing key and a missing agent', async (t) => {
    const { run, agent } = await setUpSsh(t);
    const hintFor = async (flags = '') => sshHints(await run(`${SSH} ${flags} work true`))[0];
    assert.equal(await hintFor(), undefined);
    assert.equal((await hintFor('-o HostKeyAlias=new')).detail, 'unknown-host');
    execFileSync('ssh-add', ['-qD']);
    assert.equal((await hintFor()).detail, 'no-key');
    agent.kill();
    await once(agent, 'exit');
    assert.match((await hintFor()).message, /ssh-agent.*ssh-add/);
    setHostEnv(t, { SSH_AUTH_SOCK: '' });
    assert.equal((await hintFor()).detail, 'no-agent');
  });

  return setUpSsh;
}

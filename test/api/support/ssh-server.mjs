// An SSH server for git, and a user who has keys, an agent and settings for it.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import ssh2 from 'ssh2';
import { makeFolder, read, setHostEnv, writeFiles } from './fixture.mjs';

const quiet = (stream) => stream.on('error', () => {});

export function makeKey(file) {
  execFileSync('ssh-keygen', ['-q', '-N', '', '-t', 'ecdsa', '-C', 'test', '-f', file]);
  return read(`${file}.pub`);
}

function serveCommand(accept, cwd, { command }) {
  const channel = accept();
  const child = spawn('sh', ['-c', command], { cwd });
  channel.pipe(quiet(child.stdin));
  child.stdout.pipe(channel, { end: false });
  child.on('close', (code) => {
    channel.exit(code);
    channel.end();
  });
}

/** It lets the user "git" in with one key, after one try, and has the empty repository `r.git`. */
async function startServer(t, publicKey, host) {
  const folder = makeFolder();
  const hostKey = makeKey(`${folder}/key`);
  const allowed = ssh2.utils.parseKey(publicKey);
  execFileSync('git', ['init', '-q', '--bare', '-b', 'main', `${folder}/r.git`]);
  const server = new ssh2.Server({ hostKeys: [read(folder, 'key')] }, (client) => {
    let wrongKey = false;
    quiet(client).on('authentication', (login) => {
      const { method, username, key, signature, blob, hashAlgo } = login;
      wrongKey ||= method === 'publickey' && !key.data.equals(allowed.getPublicSSH());
      const mayEnter = method === 'publickey' && username === 'git' && !wrongKey;
      if (mayEnter && (!signature || allowed.verify(blob, signature, hashAlgo) === true))
        login.accept();
      else login.reject(['publickey']);
    });
    client.on('session', (accept) =>
      accept().on('exec', (start, _, request) => serveCommand(start, folder, request)),
    );
  });
  await once(server.listen(0, host), 'listening');
  t.after(() => server.close());
  return { folder, hostKey, port: server.address().port };
}

async function startAgent(t, keys) {
  const socket = `${makeFolder()}/agent`;
  const agent = spawn('ssh-agent', ['-D', '-a', socket]);
  t.after(() => agent.kill());
  await once(agent.stdout, 'data');
  setHostEnv(t, { SSH_AUTH_SOCK: socket });
  execFileSync('ssh-add', ['-q', ...keys]);
  return agent;
}

/**
 * Gives the test a home folder in which the alias `work` leads to a server at `host`. The agent
 * offers another key first, so a login also shows that IdentitiesOnly has held.
 */
export async function setUpSshUser(t, host) {
  const home = makeFolder({ '.ssh/config': '', 'project/file': '' });
  setHostEnv(t, { HOME: home });
  makeKey(`${home}/.ssh/other`);
  const publicKey = makeKey(`${home}/.ssh/work`);
  const server = await startServer(t, publicKey, host);
  writeFiles(home, {
    '.ssh/config': 'Include hosts/*.conf\r\n',
    '.ssh/hosts/work.conf': `Host work\n  HostName ${host}\n  Port=${server.port}\n  User "git" # all users\n  IdentityFile ~/.ssh/work\n  IdentitiesOnly yes\n`,
    '.ssh/known_hosts': `[${host}]:${server.port} ${server.hostKey}`,
    '.gitconfig': '[user]\nname = Li\nemail = li@example.com\n[gpg]\nformat = ssh\n',
  });
  const agent = await startAgent(t, [`${home}/.ssh/other`, `${home}/.ssh/work`]);
  const append = (name, text) => fs.appendFileSync(`${home}/${name}`, text);
  return { home, publicKey, server, agent, append };
}

/** The everyday jobs of `doctor --full`. Each must work in a new folder with no network. */
import type { SandboxConfig } from '../../base/types.js';
import type { Tool } from './tools.js';

export interface Job {
  name: string;
  /** What is true if it works in the sandbox. */
  claim: string;
  tools: Tool[];
  /** What the folder starts with. */
  files?: Record<string, string>;
  /**
   * For the system's default shell, joined by `&&`. All must succeed, and the output must hold
   * {@link WORKED}. `{python}` and `{cc}` stand for that tool's name here, and `{port}` for the
   * port of its `server`.
   */
  steps: string[];
  /** Why it cannot run on Windows. */
  notOnWindows?: string;
  /** The server that the rules let it reach. Without one the network is off. */
  server?: 'web' | 'tls' | 'ssh';
  config?: SandboxConfig;
  /**
   * - `shell`: each step is a script of its own in one `openShell`.
   * - `undo`: undoing it must then bring the folder back to `files`.
   * - `secret`: `DOCTOR_TOKEN` is a secret for its server.
   */
  feature?: 'shell' | 'undo' | 'secret';
}

export const WORKED = 'it-worked';

const WINDOWS = process.platform === 'win32';
const SAY = `echo ${WORKED}`;
const NEEDS_SH = 'it needs a POSIX shell';
const show = (file: string) => `${WINDOWS ? 'type' : 'cat'} ${file}`;
const local = (file: string) => (WINDOWS ? file.replaceAll('/', '\\') : `./${file}`);
const inVenv = (program: string) => local(`venv/${WINDOWS ? 'Scripts' : 'bin'}/${program}`);

const NOTE = { 'note.txt': `${WORKED}\n` };
const COMMIT = ['git init -q -b main', 'git add .', 'git commit -q -m first'];

const NODE_PROJECT = {
  'package.json': JSON.stringify({
    name: 'app',
    version: '1.0.0',
    license: 'MIT',
    scripts: { postinstall: 'node build.js', check: 'node check.js' },
    dependencies: { first: 'file:./first' },
  }),
  'build.js': "require('fs').writeFileSync('built', '');",
  'check.js': "require('fs').statSync('built'); console.log(require('first'));",
  'first/package.json': JSON.stringify({ name: 'first', version: '1.0.0' }),
  'first/index.js': `module.exports = '${WORKED}';`,
};

/** Builds a wheel, so that installing needs no build back end from an index. */
const WHEEL_FILE = 'first-1.0-py3-none-any.whl';
const PYTHON_PROJECT = {
  'wheel_maker.py': `import zipfile
with zipfile.ZipFile('${WHEEL_FILE}', 'w') as wheel:
    wheel.writestr('first.py', 'print("${WORKED}")')
    wheel.writestr('first-1.0.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: first\\nVersion: 1.0\\n')
    wheel.writestr('first-1.0.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n')
    wheel.writestr('first-1.0.dist-info/RECORD', 'first.py,,\\n')
`,
};

/** A server, and a child process that fetches from it. `address` is an argument of `listen`. */
const serverAndClient = (address: string, target: string) => ({
  'serve.js': `const server = require('net').createServer((socket) => socket.end('${WORKED}'));
server.listen(${address}, () => {
  const client = 'net.connect(' + JSON.stringify(${target}) + ').pipe(process.stdout)';
  require('child_process').spawn(process.execPath, ['-e', client], { stdio: 'inherit' })
    .on('exit', (code) => server.close(() => process.exit(code)));
});`,
});

/** Node does not read the proxy variables by itself. */
const SECRET_CLIENT = `const port = process.argv[2];
const inside = process.env.DOCTOR_SIDE === 'inside';
if (inside && process.env.DOCTOR_TOKEN.includes('real-value')) throw new Error('the value got in');
const get = (socket) => require('https').get({
  host: 'localhost', port, headers: { authorization: process.env.DOCTOR_TOKEN },
  createConnection: () => require('tls').connect({ socket, host: 'localhost', port, servername: 'localhost' }),
}, (reply) => reply.pipe(process.stdout));
if (inside && process.env.HTTPS_PROXY) {
  const proxy = new URL(process.env.HTTPS_PROXY);
  const headers = { 'proxy-authorization': 'Basic ' + btoa(proxy.username + ':' + proxy.password) };
  require('http').request({ host: proxy.hostname, port: proxy.port, method: 'CONNECT', path: 'localhost:' + port, headers })
    .on('connect', (_, socket) => get(socket)).end();
} else get(require('net').connect(port, '127.0.0.1'));`;

const nodeJob = (tool: Tool, install: string, files = {}): Job => ({
  name: tool,
  claim: `${tool} installs a local package and runs scripts`,
  tools: [tool, 'node'],
  files: { ...NODE_PROJECT, ...files },
  steps: [install, `${tool} run check`],
});

export const JOBS: Job[] = [
  {
    name: 'git',
    claim: 'git makes a repository and commits',
    tools: ['git'],
    files: NOTE,
    steps: [...COMMIT, 'git show HEAD:note.txt'],
  },
  {
    name: 'git-clone',
    claim: 'git clones, pushes with -u and adds a worktree',
    tools: ['git'],
    files: NOTE,
    steps: [
      ...COMMIT,
      'git clone -q . copy',
      'cd copy',
      'git checkout -q -b topic',
      'git push -q -u origin topic',
      'git worktree add -q ../tree',
      'git -C ../tree show HEAD:note.txt',
    ],
  },
  {
    name: 'localhost',
    claim: 'a test reaches a server that it started',
    tools: ['node'],
    files: serverAndClient("0, '127.0.0.1'", "{ port: server.address().port, host: '127.0.0.1' }"),
    steps: ['node serve.js'],
  },
  {
    name: 'unix-socket',
    claim: 'a Unix socket in the workspace is used and deleted',
    tools: ['node'],
    files: serverAndClient("'test.sock'", "'test.sock'"),
    steps: ['node serve.js', 'test ! -e test.sock'],
    notOnWindows: 'Node has no Unix sockets there',
  },
  {
    name: 'signals',
    claim: 'a process signals itself and ends its child',
    tools: ['node'],
    files: {
      'signal.js': `process.kill(process.pid, 0);
const child = require('child_process').spawn(process.execPath, ['-e', 'setTimeout(() => {}, 20000)']);
child.on('spawn', () => child.kill()).on('exit', (code) => code === 0 || console.log('${WORKED}'));`,
    },
    steps: ['node signal.js'],
  },
  nodeJob('npm', 'npm install --offline --no-audit'),
  nodeJob('pnpm', 'pnpm install --offline'),
  // Yarn 1 and the later ones are kept offline by different files.
  nodeJob('yarn', 'yarn install', {
    'yarn.lock': '',
    '.yarnrc': '--install.offline true\ndisable-self-update-check true\n',
    '.yarnrc.yml': 'nodeLinker: node-modules\nenableNetwork: false\nenableTelemetry: false\n',
  }),
  nodeJob('bun', 'bun install'),
  {
    name: 'pip',
    claim: 'Python makes a virtual environment, and pip installs in it',
    tools: ['python'],
    files: PYTHON_PROJECT,
    steps: [
      '{python} wheel_maker.py',
      '{python} -m venv venv',
      `${inVenv('pip')} install -q --no-index --disable-pip-version-check ${WHEEL_FILE}`,
      `${inVenv('python')} -m first`,
    ],
  },
  {
    name: 'uv',
    claim: 'uv makes a virtual environment and installs in it',
    tools: ['uv', 'python'],
    files: PYTHON_PROJECT,
    steps: [
      '{python} wheel_maker.py',
      'uv venv -q --offline --python {python} venv',
      `uv pip install -q --offline --no-index --python venv ${WHEEL_FILE}`,
      `${inVenv('python')} -m first`,
    ],
  },
  {
    name: 'python-system',
    claim: 'Python uses a process pool, a temporary folder and sendfile',
    tools: ['python'],
    files: {
      ...NOTE,
      'system.py': `import multiprocessing, pathlib, socket, tempfile
if __name__ == '__main__':
    with multiprocessing.Pool(1) as pool, tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, 'a').resolve().write_text(pool.apply(str, [1]))
    left, right = socket.socketpair()
    left.sendfile(open('note.txt', 'rb'))
    print(right.recv(99).decode())
`,
    },
    steps: ['{python} system.py'],
  },
  {
    name: 'httpx',
    claim: "Python's httpx fetches from an allowed server",
    tools: ['python'],
    files: { 'fetch.py': 'import httpx, sys\nprint(httpx.get(sys.argv[1]).text)\n' },
    steps: ['{python} fetch.py http://127.0.0.1:{port}/'],
    server: 'web',
  },
  {
    name: 'curl',
    claim: 'curl fetches from an allowed server',
    tools: ['curl'],
    steps: ['curl -q -sS http://127.0.0.1:{port}/'],
    server: 'web',
  },
  {
    name: 'ssh',
    claim: 'ssh reaches an allowed server, as git would start it',
    tools: ['ssh'],
    // The server only greets. The options keep ssh from the user's own files and agent.
    steps: [
      `eval "\${GIT_SSH_COMMAND:-ssh} -v -F /dev/null -o BatchMode=yes -o IdentityFile=none -o IdentityAgent=none -o UserKnownHostsFile=/dev/null -p {port} doctor@127.0.0.1" 2>&1 | grep -e ${WORKED} -e '^ssh:' -e '^kex'`,
    ],
    server: 'ssh',
    notOnWindows: NEEDS_SH,
  },
  {
    name: 'c',
    claim: 'a C program is built and run',
    tools: ['cc'],
    files: { 'main.c': `#include <stdio.h>\nint main(void) { return puts("${WORKED}") < 0; }\n` },
    steps: ['{cc} main.c -o app.exe', local('app.exe')],
  },
  {
    name: 'cargo',
    claim: 'cargo builds and runs a program',
    tools: WINDOWS ? ['cargo'] : ['cargo', 'cc'],
    files: {
      'Cargo.toml': '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[workspace]\n',
      'src/main.rs': `fn main() { std::fs::canonicalize(".").unwrap(); println!("${WORKED}"); }\n`,
    },
    steps: ['cargo run -q --offline'],
  },
  {
    name: 'go',
    claim: 'Go builds and runs a program',
    tools: ['go'],
    files: {
      'go.mod': 'module example.test/app\ngo 1.16\n',
      'main.go': `package main\nfunc main() { println("${WORKED}") }\n`,
    },
    steps: ['go run . 2>&1'],
  },
  {
    name: 'java',
    claim: 'Java compiles, binds TCP and UDP sockets, and fetches from an allowed server',
    tools: ['javac', 'java'],
    files: {
      'Main.java': `import java.net.*;
public class Main {
  public static void main(String[] args) throws Exception {
    new DatagramSocket().close();
    new Socket(InetAddress.getLoopbackAddress(), new ServerSocket(0).getLocalPort()).close();
    System.out.println(new java.util.Scanner(URI.create(args[0]).toURL().openStream()).next());
  }
}`,
    },
    steps: ['javac Main.java', 'java -cp . Main http://127.0.0.1:{port}/'],
    server: 'web',
  },
  {
    name: 'gradle',
    claim: 'Gradle runs a task',
    tools: ['gradle', 'java'],
    files: { 'settings.gradle': '', 'build.gradle': `task say { doLast { println '${WORKED}' } }` },
    steps: ['gradle -q --offline --no-daemon --gradle-user-home gradle-home say'],
  },
  {
    name: 'swift',
    claim: 'Swift builds and runs a package, with its own sandbox off',
    tools: ['swift'],
    files: {
      'Package.swift':
        '// swift-tools-version:5.5\nimport PackageDescription\nlet package = Package(name: "app", targets: [.executableTarget(name: "app")])\n',
      'Sources/app/main.swift': `print("${WORKED}")\n`,
    },
    steps: [
      'export CLANG_MODULE_CACHE_PATH="$PWD/modules"',
      'swift run --disable-sandbox --cache-path cache --config-path config --security-path security',
    ],
    notOnWindows: NEEDS_SH,
  },
  {
    name: 'postgresql',
    claim: 'PostgreSQL makes a database',
    tools: ['initdb'],
    steps: ['initdb --no-sync -A trust -U doctor -D data', SAY],
  },
  {
    name: 'here-document',
    claim: 'a here-document is read',
    tools: [],
    // A newer bash uses a file only for one that a pipe cannot hold.
    steps: [`{ tail -n 1 <<END\n${'line\n'.repeat(15_000)}${WORKED}\nEND\n}`],
    notOnWindows: NEEDS_SH,
  },
  {
    name: 'long-script',
    claim: 'a script of 200,000 bytes runs to its end',
    tools: [],
    steps: [`${`${WINDOWS ? 'rem' : ':'} ${'x'.repeat(1000)}\n`.repeat(200)}${SAY}`],
  },
  {
    name: 'chinese-names',
    claim: 'files with Chinese names are read and written',
    tools: [],
    files: { '说明 一.txt': `${WORKED}\n` },
    steps: [
      'mkdir 文档',
      `${show('"说明 一.txt"')} > ${local('文档/副本.txt')}`,
      show(local('文档/副本.txt')),
    ],
    config: { denyWrite: ['*.密钥'] },
  },
  {
    name: 'undo',
    claim: "a command's changes are undone",
    tools: [],
    files: { ...NOTE, 'old.txt': 'old\n' },
    steps: [
      'echo new > new.txt',
      'echo more >> note.txt',
      `${WINDOWS ? 'del' : 'rm'} old.txt`,
      SAY,
    ],
    config: { undo: { enabled: true } },
    feature: 'undo',
  },
  {
    name: 'shell',
    claim: 'openShell keeps the folder and variables',
    tools: [],
    files: { 'site/note.txt': `${WORKED}\n` },
    steps: [
      'cd site',
      `${WINDOWS ? 'set' : 'export'} FILE=note.txt`,
      show(WINDOWS ? '%FILE%' : '"$FILE"'),
    ],
    feature: 'shell',
  },
  {
    name: 'secret',
    claim: 'a secret reaches its host, and not the command',
    tools: ['node'],
    files: { 'client.js': SECRET_CLIENT },
    steps: ['node client.js {port}'],
    server: 'tls',
    feature: 'secret',
  },
];

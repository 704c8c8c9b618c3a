// The servers of the other machine in enter.sh's network.
import { execFileSync, spawn } from 'node:child_process';
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import dgram from 'node:dgram';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { Readable } from 'node:stream';
import ssh2 from 'ssh2';

process.chdir(process.env.FAR_HOST);
fs.writeFileSync('log', '');
const log = (line) => fs.appendFileSync('log', `${line}\n`);
const quiet = (stream) => stream.on('error', () => {});

execFileSync(
  'sh',
  [
    '-ec',
    `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out ca.crt \
      -subj /CN=test -addext subjectAltName=DNS:good.test,DNS:shared.test,DNS:hidden.test
    mkdir -p site/dep package
    echo '{ "name": "dep", "version": "1.0.0" }' > package/package.json
    tar czf site/dep/dep.tgz package
    git init -q package; git -C package add .
    git -C package -c user.name=test -c user.email=test@good.test commit -qm first
    git clone -q --bare package site/dep.git; git -C site/dep.git update-server-info`,
  ],
  { stdio: 'ignore' },
);

const MEGABYTE = randomBytes(1 << 20);
const TEXT = Buffer.from(MEGABYTE.toString('base64', 0, 3 << 18));
const dist = { tarball: 'http://good.test/dep/dep.tgz' };
const versions = { '1.0.0': { name: 'dep', version: '1.0.0', dist } };

function serveWeb({ url, headers }, reply) {
  const { pathname, searchParams } = new URL(url, 'http://any.test');
  const megabytes = Number(searchParams.get('megabytes'));
  const piece = searchParams.has('text') ? TEXT : MEGABYTE;
  if (megabytes) Readable.from(Array(megabytes).fill(piece)).pipe(reply);
  else if (pathname === '/') reply.end(`reached ${headers.host}`);
  else if (pathname === '/login') {
    log(`login ${headers.authorization}`);
    reply.end('welcome');
  } else if (pathname === '/dep') reply.end(JSON.stringify({ name: 'dep', versions }));
  else
    fs.readFile(`site${pathname}`, (error, data) => reply.writeHead(error ? 404 : 200).end(data));
}

function serveGit(client) {
  quiet(client).on('authentication', (login) => login.accept());
  client.on('session', (accept) =>
    accept().on('exec', (start) => {
      const channel = start();
      const git = spawn('git', ['upload-pack', 'site/dep.git']);
      channel.pipe(quiet(git.stdin));
      git.stdout.pipe(channel, { end: false });
      git.on('close', (code) => {
        channel.exit(code);
        channel.end();
      });
    }),
  );
}

/** Speaks first, and answers only once the client has closed its side. */
function countBytes(socket) {
  let count = 0;
  quiet(socket).write('banner\n');
  socket.on('data', ({ length }) => {
    count += length;
  });
  socket.on('end', () => socket.end(`${count} bytes`));
}

/** The proxies take every name for this machine. */
function tunnel(client, port, granted) {
  const server = quiet(net.connect(port, '203.0.113.10', () => client.write(granted)));
  client.pipe(server).pipe(client);
}

function serveConnect({ url, headers }, client) {
  const login = atob(headers['proxy-authorization']?.split(' ')[1] ?? '');
  log(`connect ${url} ${login}`);
  tunnel(quiet(client), url.split(':').at(-1), 'HTTP/1.1 200 OK\r\n\r\n');
}

async function serveSocks(client) {
  await once(quiet(client), 'data');
  client.write(Buffer.from([5, 0]));
  const [request] = await once(client, 'data');
  const port = request.readUInt16BE(request.length - 2);
  log(`socks ${request.subarray(5, -2)}:${port}`);
  tunnel(client, port, Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
}

/** Knows the IPv4 address of every name below dns.test, and no other. */
function serveDns(query, from) {
  const end = query.indexOf(0, 12);
  const name = query.toString('latin1', 13, end).replace(/\p{Cc}/gu, '.');
  const known = name.endsWith('.dns.test');
  const found = known && query[end + 2] === 1;
  log(`dns ${name}`);
  const head = [query[0], query[1], 0x81, known ? 0x80 : 0x83, 0, 1, 0, +found, 0, 0, 0, 0];
  const record = found ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 203, 0, 113, 10] : [];
  this.send(
    Buffer.from([...head, ...query.subarray(12, end + 5), ...record]),
    from.port,
    from.address,
  );
}

const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
const hostKeys = [privateKey.export({ type: 'sec1', format: 'pem' })];
const tls = { key: fs.readFileSync('key'), cert: fs.readFileSync('ca.crt') };
const servers = {
  22: new ssh2.Server({ hostKeys }, serveGit),
  80: http.createServer(serveWeb),
  443: https.createServer(tls, serveWeb),
  1080: net.createServer(serveSocks),
  2222: net.createServer({ allowHalfOpen: true }, countBytes),
  2223: net.createServer((socket) =>
    quiet(socket).write(MEGABYTE, () => setTimeout(() => socket.resetAndDestroy(), 50)),
  ),
  3128: http.createServer().on('connect', serveConnect),
};
const dns = dgram.createSocket('udp4', serveDns);
const listening = Object.entries(servers).map(([port, server]) =>
  once(server.listen({ port, backlog: 4096 }), 'listening'),
);
await Promise.all([...listening, once(dns.bind(53), 'listening')]);
console.log('ready');

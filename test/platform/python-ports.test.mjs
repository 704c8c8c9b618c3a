// What Python runs as one of Windows' accounts. It is plain Python, so any system can try it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fromRoot } from '../../config/build/shared.mjs';
import { scratchFolder } from '../api/support/scratch.mjs';

const [FIRST, LAST] = [28700, 28731];

function python(script, { ours = true, other = '' } = {}) {
  const [first, second] = [scratchFolder(), scratchFolder()];
  const name = 'sitecustomize.py';
  if (ours) fs.copyFileSync(fromRoot('config/ports.py'), path.join(first, name));
  fs.writeFileSync(path.join(second, name), other);
  const env = {
    PATH: process.env.PATH,
    PYTHONPATH: [first, second].join(path.delimiter),
    QIMING_LOCAL_PORTS: `${FIRST}-${LAST}`,
  };
  return execFileSync('python3', ['-c', script], { env, encoding: 'utf8' }).trim();
}

const isOwn = (port) => port >= FIRST && port <= LAST;

test("servers on any free port get the account's ports, and then others", () => {
  const script = `import http.server
servers = [http.server.HTTPServer(("127.0.0.1", 0), None) for _ in range(33)]
print([server.server_port for server in servers])`;
  const ports = JSON.parse(python(script));
  assert.deepEqual([isOwn(ports[0]), isOwn(ports[32]), new Set(ports).size], [true, false, 33]);
  assert.ok(!JSON.parse(python(script, { ours: false })).some(isOwn));
});

test('a sitecustomize that it hides still runs', () => {
  assert.equal(python('print(2)', { other: 'print(1, end=" ")' }), '1 2');
});

// A server on the loopback that stands in for every registry, with tiny packages made on the spot.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import path from 'node:path';
import { hashOf, writeFiles } from './files.mjs';

const TYPES = { '.html': 'text/html', '': 'application/json' };

export const pom = (name, more = '') =>
  `<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>${name}</artifactId>` +
  `<version>1</version><packaging>pom</packaging>${more}</project>`;

/** Each function adds version 1.0.0 of a package. Its program, if any, prints its name. */
function publishers(folder, url) {
  /** Packs `files`, or a folder's, below `top` in the archive `name`. Returns the archive's path. */
  function pack(name, top, files) {
    const cwd = fs.mkdtempSync(`${folder}-source-`);
    const archive = path.join(folder, name);
    fs.mkdirSync(path.dirname(archive), { recursive: true });
    if (typeof files === 'string') fs.cpSync(files, path.join(cwd, top), { recursive: true });
    else writeFiles(path.join(cwd, top), files);
    const [program, ...options] = /\.(zip|whl)$/.test(name)
      ? ['python3', '-c', ZIP]
      : ['tar', '-I', 'gzip -1', '-cf'];
    execFileSync(program, [...options, archive, ...fs.readdirSync(cwd)], { cwd });
    return archive;
  }

  function addNpm(manifest, files) {
    const { name, version } = manifest;
    const tarball = `npm/-/${name}-${version}.tgz`;
    const archive = pack(tarball, 'package', files);
    const dist = {
      tarball: `${url}/${tarball}`,
      shasum: hashOf(archive, 'sha1'),
      integrity: `sha512-${hashOf(archive, 'sha512', 'base64')}`,
    };
    writeFiles(folder, {
      [`npm/${name}`]: {
        name,
        'dist-tags': { latest: version },
        versions: { [version]: { ...manifest, dist } },
        time: { [version]: '2020-01-01T00:00:00.000Z' },
      },
    });
  }

  return {
    npm(name, more = {}) {
      const manifest = {
        name,
        version: '1.0.0',
        license: 'MIT',
        bin: { [name]: 'index.js' },
        ...more,
      };
      const program = `#!/usr/bin/env node\nconsole.log('${name}');\n`;
      addNpm(manifest, { 'package.json': manifest, 'index.js': program });
    },

    /** Adds a real package as it is installed in `source`. */
    npmFolder(source) {
      addNpm(JSON.parse(fs.readFileSync(path.join(source, 'package.json'), 'utf8')), source);
    },

    /** Returns the wheel's URL. */
    python(name) {
      const wheel = `${name}-1.0.0-py3-none-any.whl`;
      const info = `${name}-1.0.0.dist-info`;
      const archive = pack(`pypi/${name}/${wheel}`, '.', {
        [`${name}.py`]: `def main(): print("${name}")\n`,
        [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: 1.0.0\n`,
        [`${info}/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
        [`${info}/entry_points.txt`]: `[console_scripts]\n${name} = ${name}:main\n`,
        [`${info}/RECORD`]: '',
      });
      const link = `<a href="${wheel}#sha256=${hashOf(archive, 'sha256')}">${wheel}</a>`;
      writeFiles(folder, { [`pypi/${name}/index.html`]: `<!DOCTYPE html>${link}` });
      return `${url}/pypi/${name}/${wheel}`;
    },

    /** `name` has at least four letters. */
    crate(name) {
      const archive = pack(`cargo/files/${name}/1.0.0/download`, `${name}-1.0.0`, {
        'Cargo.toml': `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`,
        'src/lib.rs': `pub const NAME: &str = "${name}";\n`,
        'src/main.rs': `fn main() { println!("${name}"); }\n`,
      });
      const cksum = hashOf(archive, 'sha256');
      writeFiles(path.join(folder, 'cargo'), {
        'config.json': { dl: `${url}/cargo/files` },
        [`${name.slice(0, 2)}/${name.slice(2, 4)}/${name}`]: {
          name,
          vers: '1.0.0',
          deps: [],
          features: {},
          cksum,
        },
      });
    },

    /** The module is example.test/`name`. */
    go(name, files = {}) {
      const module = `example.test/${name}`;
      const manifest = `module ${module}\n`;
      pack(`go/${module}/@v/v1.0.0.zip`, `${module}@v1.0.0`, {
        'go.mod': manifest,
        'name.go': `package ${name}\nconst Name = "${name}"\n`,
        ...files,
      });
      writeFiles(path.join(folder, `go/${module}/@v`), {
        list: 'v1.0.0\n',
        'v1.0.0.mod': manifest,
        'v1.0.0.info': { Version: 'v1.0.0' },
      });
    },

    /** A parent project, which Maven fetches with no plugin. */
    maven(name) {
      const file = `maven/test/${name}/1/${name}-1.pom`;
      writeFiles(folder, { [file]: pom(name) });
      writeFiles(folder, { [`${file}.sha1`]: hashOf(path.join(folder, file), 'sha1') });
    },
  };
}

const ZIP = `import os, sys, zipfile
with zipfile.ZipFile(sys.argv[1], 'w') as archive:
    for folder, _, names in os.walk('.'):
        for name in names: archive.write(os.path.join(folder, name))`;

function tokenOf({ headers: { authorization = '' } }) {
  const [scheme, credentials] = authorization.split(' ');
  return scheme === 'Basic' ? atob(credentials).split(':')[1] : credentials;
}

/**
 * Serves `folder` until `stop` is called or the test ends. With `login`, it speaks HTTPS with that
 * `certificate`, wants that `token`, and has its `answer`, if any, give the replies.
 */
export async function startRegistry(t, folder, login) {
  const requests = [];
  const refused = [];
  const server = (login ? https : http).createServer(
    { ...login?.certificate },
    (request, response) => {
      if (login && tokenOf(request) !== login.token) {
        refused.push(request.url);
        return response.writeHead(401, { 'www-authenticate': 'Basic realm="test"' }).end();
      }
      if (login?.answer) return login.answer(request, response);
      const name = new URL(request.url, 'http://registry').pathname.replace(/\/$/, '/index.html');
      requests.push({ name, authorization: request.headers.authorization });
      fs.readFile(path.join(folder, name), (error, content) => {
        if (error) return response.writeHead(404).end();
        response.setHeader('Content-Type', TYPES[path.extname(name)] ?? 'application/octet-stream');
        response.setHeader('Cache-Control', 'max-age=86400');
        response.end(content);
      });
    },
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `${login ? 'localhost' : '127.0.0.1'}:${server.address().port}`;
  const url = `${login ? 'https' : 'http'}://${host}`;
  const stop = () => server.close().closeAllConnections();
  t.after(stop);
  return { host, url, requests, refused, stop, add: publishers(folder, url) };
}

/** The CPython that just-bash ships, in a new instance of one compiled module for each call. */
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { messageOf } from '../../../base/errors.js';
import { readPackageText } from '../../../base/package-files.js';
import { fetchNow, runtime, sleep } from '../host.js';
import { WORKSPACE } from '../messages.js';
import { OutOfMemory, type ProgramCall } from '../program.js';
import {
  type CreateInterpreter,
  ERRNO,
  type FileSystem,
  type Imports,
  type Stream,
} from './emscripten.js';
import { freezeFile, freezeFolders, mountDisk } from './files.js';

declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: Imports) => object;
};

const VENDOR = path.join(runtime['just-bash'], 'vendor/cpython-emscripten');
const OWN_MODULES = ['sitecustomize.py', '_sandbox.py', '_sandbox_patches.py', 'requests.py'];
/** Through these the runtime would reach the host's sockets, shell and timers, or hoard memory. */
const DISABLED_IMPORTS = /^(__syscall_(socket|pipe)|_emscripten_system|_setitimer_js)$/;
const FIRST_DEVICE = 100 << 8;

const create: CreateInterpreter = require(path.join(VENDOR, 'python.cjs'));
const compiled = new WebAssembly.Module(readFileSync(path.join(VENDOR, 'python.wasm')));
const LIBRARY = new Map([
  ['/lib/python313.zip', readFileSync(path.join(VENDOR, 'python313.zip'))],
  ...OWN_MODULES.map(
    (name) =>
      [`/lib/python3.13/${name}`, Buffer.from(readPackageText(`config/python/${name}`))] as const,
  ),
]);

function confine({ env }: Imports, memoryBytes: number): void {
  const grow = env.emscripten_resize_heap;
  for (const name of Object.keys(env))
    if (DISABLED_IMPORTS.test(name)) env[name] = () => -ERRNO.ENOSYS;
  env.emscripten_resize_heap = (size) => {
    if (memoryBytes && size >>> 0 > memoryBytes) throw new OutOfMemory();
    return grow(size);
  };
}

/** What config/python/_sandbox.py asks for: a line of JSON and then bytes, each way. */
function serve(message: Buffer): Buffer {
  const end = message.indexOf('\n');
  try {
    const { seconds, follow, ...request } = JSON.parse(message.toString('utf8', 0, end));
    if (seconds !== undefined) {
      sleep(seconds * 1000);
      return Buffer.from('{}\n');
    }
    const sent = end + 1 < message.length ? message.subarray(end + 1) : undefined;
    const { body, ...response } = fetchNow({ ...request, body: sent }, follow);
    return Buffer.concat([Buffer.from(`${JSON.stringify(response)}\n`), body]);
  } catch (error) {
    return Buffer.from(`${JSON.stringify({ error: messageOf(error) })}\n`);
  }
}

function addDevices(FS: FileSystem, { stdin, write }: ProgramCall): void {
  type Transfer = (stream: Stream, heap: Int8Array, offset: number, length: number) => number;
  const view = (heap: Int8Array, offset: number, length: number) =>
    Buffer.from(heap.buffer, offset, length);
  const readFrom = (source: () => Buffer): Transfer => {
    let left: Buffer = Buffer.alloc(0);
    return (_, heap, offset, length) => {
      if (left.length === 0) left = source();
      const copied = left.copy(view(heap, offset, length));
      left = left.subarray(copied);
      return copied;
    };
  };
  const writeTo =
    (sink: (bytes: Buffer) => void): Transfer =>
    (_, heap, offset, length) => {
      sink(view(heap, offset, length));
      return length;
    };
  const [input, message] = [[stdin], [] as Buffer[]];
  const devices = {
    stdin: { read: readFrom(() => Buffer.concat(input.splice(0))) },
    stdout: { write: writeTo((bytes) => write('stdout', bytes)) },
    stderr: { write: writeTo((bytes) => write('stderr', bytes)) },
    sandbox: {
      write: writeTo((bytes) => message.push(Buffer.from(bytes))),
      read: readFrom(() =>
        message.length > 0 ? serve(Buffer.concat(message.splice(0))) : Buffer.alloc(0),
      ),
    },
  };
  const open = (stream: Stream) => {
    stream.seekable = false;
  };
  for (const [index, [name, operations]] of Object.entries(devices).entries()) {
    FS.registerDevice(FIRST_DEVICE + index, { open, ...operations });
    FS.mkdev(`/dev/${name}`, FIRST_DEVICE + index);
    if (index < 3) FS.open(`/dev/${name}`, Math.min(index, 1));
  }
  // These would be the app's own terminal.
  for (const name of ['tty', 'tty1']) FS.unlink(`/dev/${name}`);
}

export async function python(call: ProgramCall): Promise<number> {
  const { disk, env } = call;
  const print = (text: string) => call.write('stderr', `${text}\n`);
  const variables = {
    USER: 'user',
    LOGNAME: 'user',
    PYTHONDONTWRITEBYTECODE: '1',
    ...env,
    PYTHONHOME: '/',
  };
  const { FS, callMain } = await create({
    thisProgram: '/usr/bin/python3',
    noInitialRun: true,
    noFSInit: true,
    print,
    printErr: print,
    preRun: ({ ENV }) => Object.assign(ENV, variables),
    instantiateWasm(imports, done) {
      confine(imports, disk.task.memoryBytes);
      done(new WebAssembly.Instance(compiled, imports));
    },
  });
  addDevices(FS, call);
  for (const folder of ['/home/web_user', '/home']) FS.rmdir(folder);
  for (const folder of [WORKSPACE, '/tmp']) mountDisk(FS, disk, folder);
  FS.mkdirTree('/lib/python3.13/lib-dynload');
  for (const [file, content] of LIBRARY) {
    FS.createDataFile(file, '', content, true, false, true);
    freezeFile(FS, disk, FS.lookupPath(file).node);
  }
  freezeFolders(FS, disk);
  FS.chdir(call.cwd);
  return callMain([...call.args]);
}

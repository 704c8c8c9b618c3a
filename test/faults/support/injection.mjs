// A build in which any one call to the C library can be made to fail. See faults.c.
import fs from 'node:fs';
import path from 'node:path';
import { ADDON, HELPER } from '../../../config/build/binaries.mjs';
import { fromRoot, outputOf } from '../../../config/build/shared.mjs';
import { stageVariant } from './variant.mjs';

/** What each returns, and its errno. close, munmap and signal masks are left out: they cannot fail. */
const FAILURES = {
  '-1, EMFILE': `open accept4 socket socketpair pipe2 epoll_create1 memfd_create signalfd dup2`,
  '-1, ENOMEM': `access faccessat bind listen connect chdir fchdir epoll_ctl execve fcntl flock fork
    fstat fstatat lstat stat statx fstatfs statfs getentropy getrandom getsockname getsockopt ioctl mmap
    mount name_to_handle_at poll epoll_wait prctl readlink readlinkat recv recvfrom recvmsg send sendmsg sendto
    sched_getaffinity sched_setaffinity setns setrlimit setsid setsockopt shutdown splice syscall timer_create`,
  '-1, EIO': `read pread lseek chmod fchmod fchown fchownat futimens utimensat unlink unlinkat rmdir fsync
    fdatasync`,
  '-1, ENOSPC': `write pwrite ftruncate truncate mkdir mkdirat mknodat symlinkat rename renameat setxattr`,
  '0, ENOMEM': 'fopen opendir fdopendir mkdtemp realpath',
  'EAGAIN, EAGAIN': 'pthread_create posix_spawn',
};

const WRAPPED_BY_HAND = ['malloc', 'calloc', 'realloc', 'free', 'openat'];

const NAME_BYTES = 64;
const HEADER = 4;
const WORDS = HEADER + 2 * 8192;

export class Faults {
  #fd;

  /** `folder` must be one that the commands may write, so that the helper finds the table there. */
  constructor(folder) {
    const [table, list] = ['table', 'faults.def'].map((name) => path.join(folder, name));
    const functions = Object.entries(FAILURES).flatMap(([failure, names]) =>
      names.split(/\s+/).map((name) => ({ name, failure })),
    );
    // SQLite is compiled with large-file names.
    for (const { name, failure } of [...functions]) {
      if (/^(open|fcntl|[fl]?stat|mmap|pread|pwrite|ftruncate)$/.test(name))
        functions.push({ name: `${name}64`, failure });
    }
    fs.writeFileSync(list, functions.map((it) => `FAULT(${it.name}, ${it.failure})\n`).join(''));
    const wrapped = [...WRAPPED_BY_HAND, ...functions.map((it) => it.name)];
    this.#fd = fs.openSync(table, 'w+');
    fs.ftruncateSync(this.#fd, 4 * WORDS + NAME_BYTES);
    this.package = stageVariant('faults', {
      flags: [],
      linking: [
        ...['-D_GNU_SOURCE', '-fPIC', `-DFAULT_TABLE="${table}"`, `-DFAULT_LIST="${list}"`],
        ...[fromRoot('test/faults/support/faults.c'), `-Wl,--wrap=${wrapped.join(',--wrap=')}`],
      ],
    });
  }

  #read() {
    const words = new Int32Array(WORDS);
    fs.readSync(this.#fd, words, 0, words.byteLength, 0);
    return words;
  }

  /** Starts counting again. With a fault, that call from that place fails. */
  arm({ place, call } = { place: 0, call: 0 }) {
    fs.writeSync(this.#fd, new Int32Array(WORDS - HEADER), 0, undefined, 4 * HEADER);
    fs.writeSync(this.#fd, Int32Array.of(place, call, 0), 0, undefined, 0);
  }

  /** From now on openat fails for each name that starts with `prefix`. With '' it fails for none. */
  refuse(prefix) {
    fs.writeSync(this.#fd, prefix.padEnd(NAME_BYTES, '\0'), 4 * WORDS);
  }

  get fired() {
    return this.#read()[2] !== 0;
  }

  /** How many allocations the addon holds. */
  get blocks() {
    return this.#read()[3];
  }

  /** Each call since `arm`, as a fault. */
  get seen() {
    const words = this.#read();
    const faults = [];
    for (let at = HEADER; at < WORDS; at += 2) {
      for (let call = 1; call <= words[at + 1]; call++) faults.push({ place: words[at], call });
    }
    return faults;
  }

  describe({ place, call }) {
    const binary = path.join(this.package, 'build/Release', place % 2 ? HELPER : ADDON);
    const line = outputOf('addr2line', ['-e', binary, ((place >> 1) - 1).toString(16)]);
    return `call ${call} from ${path.relative(fromRoot(), line.split(' ')[0])} in the ${place % 2 ? 'helper' : 'addon'}`;
  }
}

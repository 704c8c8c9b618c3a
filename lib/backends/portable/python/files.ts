/** The disk as a file system of Emscripten's. */
import fs from 'node:fs';
import path from 'node:path';
import type { Disk } from '../disk.js';
import { type Attributes, ERRNO, type FileSystem, type FsNode, type Stream } from './emscripten.js';

const { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_APPEND } = fs.constants;
const APPENDS = 1024;

type Operations = Record<string, (...args: never[]) => unknown>;

function withErrno(FS: FileSystem, operations: Operations): Operations {
  const wrapped = Object.entries(operations).map(([name, operation]) => [
    name,
    (...args: never[]) => {
      try {
        return operation(...args);
      } catch (error) {
        throw new FS.ErrnoError(ERRNO[Object(error).code] ?? ERRNO.EIO);
      }
    },
  ]);
  return Object.fromEntries(wrapped);
}

function streamOperations(FS: FileSystem, disk: Disk): Operations {
  const fdOf = ({ node, shared }: Stream) => (FS.isFile(node.mode) ? shared.fd : -1);
  const view = (heap: Int8Array, offset: number, length: number) =>
    heap.subarray(offset, offset + length);
  return {
    open({ node, flags, shared }: Stream) {
      const access =
        [O_RDONLY, O_WRONLY, O_RDWR, O_RDWR][flags & 3] | (flags & APPENDS ? O_APPEND : 0);
      shared.fd = FS.isFile(node.mode) ? disk.open(FS.getPath(node), access) : -1;
      shared.users = 1;
    },
    dup: ({ shared }: Stream) => shared.users++,
    close: ({ shared }: Stream) => --shared.users > 0 || disk.close(shared.fd),
    fsync: () => 0,
    getattr: (stream: Stream) =>
      fdOf(stream) < 0 ? disk.stat(FS.getPath(stream.node)) : fs.fstatSync(fdOf(stream)),
    read: (stream: Stream, heap: Int8Array, offset: number, length: number, position: number) =>
      fs.readSync(fdOf(stream), view(heap, offset, length), 0, length, position),
    write: (stream: Stream, heap: Int8Array, offset: number, length: number, position: number) =>
      fs.writeSync(fdOf(stream), view(heap, offset, length), 0, length, position),
    llseek: (stream: Stream, offset: number, whence: number) =>
      offset + (whence === 2 ? fs.fstatSync(fdOf(stream)).size : whence * stream.position),
    setattr(stream: Stream, attributes: Attributes) {
      if (attributes.size === undefined) change(FS, disk, stream.node, attributes);
      else fs.ftruncateSync(fdOf(stream), attributes.size);
    },
  };
}

function change(
  FS: FileSystem,
  disk: Disk,
  node: FsNode,
  { mode, size, atime, mtime }: Attributes,
) {
  const file = FS.getPath(node);
  if (mode !== undefined) {
    // Emscripten has no umask, and gives a new file its mode afterwards.
    disk.chmod(file, mode & ~0o022);
    node.mode = mode;
  }
  if (size !== undefined) {
    const fd = disk.open(file, O_WRONLY);
    try {
      fs.ftruncateSync(fd, size);
    } finally {
      disk.close(fd);
    }
  } else if (typeof mtime === 'number') {
    disk.setTimes(file, new Date(atime ?? mtime), new Date(mtime));
  }
}

export function mountDisk(FS: FileSystem, disk: Disk, folder: string): void {
  const pathOf = (parent: FsNode, name: string) => `${FS.getPath(parent)}/${name}`;
  const makeNode = (parent: FsNode | null, name: string, mode: number) =>
    Object.assign(FS.createNode(parent, name, mode), { node_ops, stream_ops });
  const lookup = (parent: FsNode, name: string) =>
    makeNode(
      parent,
      name,
      disk.stat(pathOf(parent, name), false).mode | (process.platform === 'win32' ? 0o111 : 0),
    );
  const stream_ops = withErrno(FS, streamOperations(FS, disk));
  const node_ops: Operations = withErrno(FS, {
    lookup,
    getattr: (node: FsNode) => disk.stat(FS.getPath(node), false),
    setattr: (node: FsNode, attributes: Attributes) => change(FS, disk, node, attributes),
    mknod(parent: FsNode, name: string, mode: number) {
      if (FS.isDir(mode)) disk.makeFolder(pathOf(parent, name), mode);
      else disk.close(disk.open(pathOf(parent, name), O_WRONLY | O_CREAT | O_EXCL));
      return lookup(parent, name);
    },
    rename(node: FsNode, parent: FsNode, name: string) {
      disk.move(FS.getPath(node), pathOf(parent, name));
      FS.hashRemoveNode(FS.lookupNode(parent, name));
      node.name = name;
    },
    unlink: (parent: FsNode, name: string) => disk.remove(pathOf(parent, name), false),
    rmdir: (parent: FsNode, name: string) => disk.remove(pathOf(parent, name), true),
    readdir: (node: FsNode) => ['.', '..', ...disk.list(FS.getPath(node))],
    symlink: (parent: FsNode, name: string, text: string) =>
      disk.symlink(text, pathOf(parent, name)),
    readlink: (node: FsNode) => disk.readLink(FS.getPath(node)),
  });
  FS.mkdirTree(folder);
  FS.mount({ mount: () => makeNode(null, '/', fs.constants.S_IFDIR | 0o755) }, {}, folder);
}

function refusing(FS: FileSystem, disk: Disk, names: string[]): Operations {
  const refuse = (node: FsNode, name?: unknown) => {
    throw disk.refuse(path.posix.join(FS.getPath(node), typeof name === 'string' ? name : ''));
  };
  return withErrno(FS, Object.fromEntries(names.map((name) => [name, refuse])));
}

/** The other folders are in memory, where a write would seem to succeed. They share one table. */
export function freezeFolders(FS: FileSystem, disk: Disk): void {
  const changes = ['setattr', 'mknod', 'rename', 'unlink', 'rmdir', 'symlink'];
  Object.assign(FS.root.node_ops, refusing(FS, disk, changes));
}

/** Makes a file read-only, since later commands share its bytes. */
export function freezeFile(FS: FileSystem, disk: Disk, file: FsNode): void {
  file.node_ops = { ...file.node_ops, ...refusing(FS, disk, ['setattr']) };
  file.stream_ops = { read: file.stream_ops.read, llseek: file.stream_ops.llseek };
}

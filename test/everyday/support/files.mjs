import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

export const hashOf = (file, kind, encoding = 'hex') =>
  createHash(kind).update(fs.readFileSync(file)).digest(encoding);

/** Writes `{ name: content }` below `folder`. An object becomes JSON, and a script executable. */
export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(folder, name);
    const text = typeof content === 'string' ? content : JSON.stringify(content);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
}

/** A digest of each file and link below `folder`, but for the folders that `skip` picks. */
export function digests(folder, skip = () => false, found = {}) {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const file = path.join(folder, entry.name);
    if (entry.isSymbolicLink()) found[file] = fs.readlinkSync(file);
    else if (entry.isFile()) found[file] = hashOf(file, 'sha1');
    else if (entry.isDirectory() && !skip(file)) digests(file, skip, found);
  }
  return found;
}

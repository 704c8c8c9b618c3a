import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/** The default rules let commands write in /tmp, so nothing there would be outside them. */
function parentFolder(): string {
  try {
    fs.accessSync('/var/tmp', fs.constants.W_OK);
    return '/var/tmp';
  } catch {
    return os.tmpdir();
  }
}

export class Scratch {
  readonly root = fs.realpathSync(fs.mkdtempSync(path.join(parentFolder(), 'qiming-fixture-')));

  folder(name: string): string {
    const folder = path.join(this.root, name);
    fs.mkdirSync(folder, { recursive: true });
    return folder;
  }

  remove(): void {
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}

import type { SandboxBridge } from '../../channels.js';
import type { Text } from '../text/index.js';

/** One checkpoint, and what it takes to show it. */
export interface UndoSubject {
  bridge: SandboxBridge;
  text: Text;
  checkpoint: string;
  /** The paths below it are shown without it. */
  folder: string;
}

export function pathFrom(folder: string, path: string): string {
  const below = path.startsWith(folder) && /^[\\/]./s.test(path.slice(folder.length));
  return below ? path.slice(folder.length + 1) : path;
}

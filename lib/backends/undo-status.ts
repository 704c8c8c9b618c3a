import type { UndoStatus } from '../base/undo-types.js';

const ALWAYS = [
  'commands that run outside the sandbox',
  '/tmp beyond the workspace, TMPDIR and the caches',
];
const BY_COMPARISON = [
  'what was already in node_modules and site-packages',
  'all past the first 200,000 files, or past half of undo.maxBytes',
];

export function undoStatus(brokered: boolean): UndoStatus {
  return brokered
    ? { method: 'broker', leavesOut: [...ALWAYS] }
    : { method: 'comparison', leavesOut: [...ALWAYS, ...BY_COMPARISON] };
}

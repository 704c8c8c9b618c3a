/** Passes the events of the sandbox and its settings on to the pages that listen. */
import type { EventEmitter } from 'node:events';
import type { CheckpointEvent, ViolationEvent } from '../base/settings-types.js';
import type { SandboxSettings } from '../base/types.js';
import { countChanges } from '../settings/audit-entry.js';
import { listCommands } from './handlers.js';
import { isLargeDeletion } from './large-deletions.js';
import type { Registration } from './registration.js';
import type { Subscribers } from './subscribers.js';

/** Returns a function that stops it. */
export function pushEvents({ sandbox, settings }: Registration, pages: Subscribers): () => void {
  async function onCheckpoint(event: CheckpointEvent): Promise<void> {
    if (!pages.anyListensTo('sandbox:large-deletion')) return;
    // A workspace that cannot be read any more has lost enough.
    if (!(await isLargeDeletion(event).catch(() => true))) return;
    const { changes, ...rest } = event;
    pages.push('sandbox:large-deletion', { ...rest, deleted: countChanges(changes).deleted });
  }
  const listeners: [EventEmitter, string, Parameters<EventEmitter['on']>[1]][] = [
    [settings, 'change', (now: SandboxSettings) => pages.push('sandbox:changed', now)],
    [sandbox, 'violation', (event: ViolationEvent) => pages.push('sandbox:violation', event)],
    [sandbox, 'checkpoint', onCheckpoint],
    [sandbox, 'permissions', () => pages.push('sandbox:permissions', sandbox.listPermissions())],
    [sandbox, 'commands', () => pages.push('sandbox:commands', listCommands(sandbox))],
  ];
  for (const [source, event, listener] of listeners) source.on(event, listener);
  return () => {
    for (const [source, event, listener] of listeners) source.off(event, listener);
  };
}

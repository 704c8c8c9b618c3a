/** What each channel does. None runs a command that a page chose. */
import type { CheckReport, InvokeChannels, PrivateChannels } from '../../renderer-api/channels.js';
import { startOf } from '../base/command-text.js';
import type { AuditQuery, RunningCommand } from '../base/settings-types.js';
import type { SandboxMode } from '../base/types.js';
import { checkName, checkObject, checkText, snapshotObject } from '../base/values.js';
import { ANSWERS } from '../core/ask/queue.js';
import { runDoctor } from '../core/doctor/checks.js';
import type { QimingSandbox } from '../core/sandbox.js';
import type { SandboxConfigManager } from '../settings/manager.js';
import { checkChoice, checkPushChannels } from './arguments.js';
import type { InvokeEventLike } from './electron-types.js';
import { findMirrors } from './mirrors.js';
import type { Questions } from './questions.js';
import { readTypedList } from './typed-list.js';
import { listChanges, readPatch, undo } from './undo.js';

const MAX_COMMAND = 2000;

type Channels = InvokeChannels & PrivateChannels;

/** A handler's parameters after the event are all the arguments that its channel takes. */
export type Handlers = {
  [Channel in keyof Channels]: (
    event: InvokeEventLike,
    ...args: unknown[]
  ) => ReturnType<Channels[Channel]> | Promise<ReturnType<Channels[Channel]>>;
};

/** Callers that come while `work` runs share its result. */
function oneAtATime<Result>(work: () => Promise<Result>): () => Promise<Result> {
  let running: Promise<Result> | undefined;
  return () => {
    running ??= work().finally(() => {
      running = undefined;
    });
    return running;
  };
}

export function listCommands(sandbox: QimingSandbox): RunningCommand[] {
  return sandbox.listCommands().map((it) => ({ ...it, command: startOf(it.command, MAX_COMMAND) }));
}

export function makeHandlers(
  sandbox: QimingSandbox,
  settings: SandboxConfigManager,
  questions: Questions,
): Handlers {
  const after = (change: () => unknown) => {
    change();
    return settings.getConfig();
  };
  const runChecks = async (): Promise<CheckReport> => ({
    ...(await runDoctor({ helperPath: sandbox.helperPath })),
    status: sandbox.getStatus(),
  });

  return {
    'sandbox:get-config': () => settings.getConfig(),
    'sandbox:reset-config': () => after(() => settings.reset()),
    'sandbox:set-mode': (_, mode) =>
      after(() => settings.setMode(checkText('mode', mode) as SandboxMode)),
    'sandbox:update-config': (_, update) =>
      after(() => settings.updateConfig(snapshotObject('config', update))),
    'sandbox:get-status': () => sandbox.getStatus(),
    'sandbox:get-audit': (_, page) =>
      settings.getAudit(checkObject('page', page ?? {}) as AuditQuery),
    'sandbox:run-checks': oneAtATime(runChecks),
    'sandbox:setup': oneAtATime(() => sandbox.setup()),
    'sandbox:get-mirrors': oneAtATime(findMirrors),
    'sandbox:answer': (_, id, answer) =>
      questions.answer(checkName('id', id), checkChoice('answer', answer, ANSWERS)),
    'sandbox:read-list': (_, list, typed) => readTypedList(list, typed),
    'sandbox:get-permissions': () => sandbox.listPermissions(),
    'sandbox:revoke-permission': (_, id) => sandbox.revokePermission(checkName('id', id)),
    'sandbox:get-commands': () => listCommands(sandbox),
    'sandbox:stop-command': (_, id) => sandbox.stopCommand(checkName('id', id)),
    'sandbox:get-changes': (_, id, from) => listChanges(sandbox, id, from),
    'sandbox:get-patch': (_, id, path) => readPatch(sandbox, id, path),
    'sandbox:undo': (_, id, options) => undo(sandbox, id, options),
    'sandbox:get-undo-usage': oneAtATime(() => sandbox.getUndoUsage()),
    'sandbox:remove-checkpoints': () => sandbox.removeCheckpoints(),
    'sandbox:listen': (event, channels) => {
      questions.subscribers.listen(event, checkPushChannels(channels));
      questions.repeat();
    },
  };
}

/** The portable back end, which runs each command in a worker thread of the app. */
import path from 'node:path';
import type { Gaps, Layout } from '../../addon/binding.js';
import { invalid, SandboxError, SandboxErrorCode } from '../../base/errors.js';
import type { Backend } from '../backend.js';
import { type Job, type Runner, type Slot, statusOf } from '../external/runner.js';
import { ExternalSession } from '../external/session.js';
import type { NativeBackend } from '../native.js';
import { unavailableBackend } from '../unavailable.js';
import { WorkerSlot } from './command.js';
import { WORKSPACE } from './messages.js';
import { findRuntime, type Runtime } from './runtime.js';

const STRONGER = 'For a stronger sandbox, use the native or the Docker back end.';

function gapsOf(layout?: Layout): Gaps {
  const problem =
    "Commands run in a thread of the app, with no help from the system. Their memory is watched as the app's own growth.";
  const gaps: Gaps = { memory: { strength: 'monitored', problem, fix: STRONGER } };
  if (layout?.cores && layout.cores < 1)
    gaps.cpu = { strength: 'none', problem: 'A worker may use one whole core.', fix: STRONGER };
  return gaps;
}

class PortableRunner implements Runner {
  readonly view = { shownAt: WORKSPACE, external: true, ephemeral: true };
  readonly traits = (layout?: Layout) => ({ gaps: gapsOf(layout) });

  constructor(readonly runtime: Runtime) {}

  async check(): Promise<void> {}

  async reserve(job: Job): Promise<Slot> {
    const { pty, shell = 'bash' } = job.request;
    if (pty) throw invalid('pty', 'the portable back end has no terminal.');
    if (!/^(ba)?sh$/.test(path.basename(shell)))
      throw invalid('shell', 'the portable back end has only its own bash.');
    if (!`${job.admission.cwd}/`.startsWith(`${WORKSPACE}/`)) {
      const message = `cwd ${job.request.cwd} is outside the workspace, which is all that the portable back end shows.`;
      throw new SandboxError(SandboxErrorCode.PERMISSION_DENIED, message);
    }
    return new WorkerSlot(this.runtime, this.traits(job.admission), job);
  }

  async expose(): Promise<number> {
    const message = 'nothing can listen on a port in the portable back end. Use another back end.';
    throw new SandboxError(SandboxErrorCode.SANDBOX_UNAVAILABLE, message);
  }

  async close(): Promise<void> {}
}

export function loadPortableBackend(core: NativeBackend): Backend {
  const runtime = findRuntime();
  if ('problem' in runtime) return unavailableBackend(runtime);
  return {
    status: () => statusOf('portable', 'bash', gapsOf()),
    openSession: () => new ExternalSession(core.openSession(), new PortableRunner(runtime)),
  };
}

import type { CheckpointEvent, JobsEvent, ViolationEvent } from '../base/settings-types.js';

export interface SandboxEvents {
  /** A command was refused something. */
  violation: [violation: ViolationEvent];
  checkpoint: [event: CheckpointEvent];
  /** The jobs that a shell's script left running have ended. */
  jobs: [event: JobsEvent];
  /** What `listPermissions` gives has changed. */
  permissions: [];
  /** A command of `listCommands` has become outdated, or an outdated one has ended or is so no longer. */
  commands: [];
}

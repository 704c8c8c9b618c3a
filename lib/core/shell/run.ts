import type { Wrapper } from '../../addon/binding.js';
import type { BackendResult } from '../../backends/backend.js';
import type { ExecuteResult, Violation } from '../../base/types.js';
import type { Session } from '../session.js';

/** What a command asks of the shell that it is one run of. Only `wrap` may throw. */
export interface ShellRun {
  /** Where the script runs, as a path of the host's. It is for people and checks, never for rules. */
  readonly cwd: string;
  /** The rules that the shell was opened with. */
  readonly config: object;
  /** All of the state, beside the folder, that the script gets if the user is asked about it. */
  approvedState(): unknown;
  /** `asked`: the user has said yes to this script. `hide` takes the values of secrets out of it. */
  wrap(start: {
    session: Session;
    workspace: string;
    confined: boolean;
    asked: boolean;
    hide(script: string): string;
  }): Wrapper;
  /** The script has ended. This takes the state out of the result, before anyone else sees it. */
  scriptEnded(result: BackendResult, failed: boolean): void;
  /** A job that outlived the script was refused something. */
  jobViolated(violation: Violation): void;
  /** The command is over. `jobs` is what happened after the script's end, if jobs outlived it. */
  ended(jobs: ExecuteResult | undefined, error: unknown): void;
}

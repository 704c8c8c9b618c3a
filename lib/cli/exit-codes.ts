import { SandboxError, SandboxErrorCode } from '../base/errors.js';

/** As timeout(1), env(1) and the shells use them. */
export enum ExitCode {
  Timeout = 124,
  OwnFailure = 125,
  Refused = 126,
  ResourceLimit = 137,
  BrokenPipe = 141,
}

export function exitCodeFor(error: unknown): ExitCode {
  switch (error instanceof SandboxError && error.code) {
    case SandboxErrorCode.TIMEOUT:
      return ExitCode.Timeout;
    case SandboxErrorCode.PERMISSION_DENIED:
      return ExitCode.Refused;
    case SandboxErrorCode.RESOURCE_LIMIT:
      return ExitCode.ResourceLimit;
    default:
      return ExitCode.OwnFailure;
  }
}

import { SandboxError, SandboxErrorCode } from '../base/errors.js';
import type { StatusNote } from '../base/settings-types.js';
import type { Backend } from './backend.js';

/** Stands in for a back end that cannot be had. It explains why, and runs nothing. */
export function unavailableBackend({ problem, fix }: StatusNote): Backend {
  return {
    status: () => ({
      available: false,
      type: 'none',
      shell: '',
      enforcement: {
        files: 'none',
        patterns: 'none',
        network: 'none',
        memory: 'none',
        cpu: 'none',
        processes: 'none',
      },
      notes: [{ problem, fix }],
    }),
    openSession() {
      throw new SandboxError(SandboxErrorCode.SANDBOX_UNAVAILABLE, `${problem} ${fix}`);
    },
  };
}

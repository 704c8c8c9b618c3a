/** Joins a command's secrets to its request and its result. lib/secrets/ does the work. */
import { rulesIn } from '../addon/binding.js';
import { SandboxError, SandboxErrorCode } from '../base/errors.js';
import type { ExecuteResult, Secret } from '../base/types.js';
import type { CommandSecrets, SecretsRequest } from '../secrets/command-secrets.js';
import { addHints, makeHint } from './hints/messages.js';
import type { Session } from './session.js';

export function holdSecrets(secrets: Map<string, Secret>): CommandSecrets {
  const loaded: typeof import('../secrets/command-secrets.js') = require('../secrets/command-secrets.js');
  return new loaded.CommandSecrets(secrets);
}

/** Returns what to change in `request`. */
export async function openSecrets(
  secrets: CommandSecrets,
  session: Session,
  request: SecretsRequest,
) {
  if (request.direct)
    throw new SandboxError(
      SandboxErrorCode.SANDBOX_UNAVAILABLE,
      'secrets need the sandbox, and this command would run outside it. Pass sandbox: true, or leave them out.',
      { field: 'secrets' },
    );
  return secrets.open(session.key, request, async (name, content) => {
    const call = session.backend.call(
      { ...rulesIn(request), call: 'shareFile', name },
      Buffer.from(content),
    );
    return (await call).value as string;
  });
}

/** Adds to a result what has become of the secrets since the last one. */
export function reportSecrets(secrets: CommandSecrets, result: ExecuteResult): void {
  const { used, unverified, distrusted } = secrets.takeReports();
  if (used.length > 0) result.secretsUsed = used;
  if (unverified.length > 0) addHints(result, [makeHint('secret/unverified', unverified)]);
  if (distrusted.length > 0 && result.exitCode !== 0)
    addHints(result, [makeHint('secret/distrusted', distrusted)]);
}

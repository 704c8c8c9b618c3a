/** The hints for an ssh, or a signing with an SSH key, that failed. */
import { once } from 'node:events';
import net from 'node:net';
import type { CommandRequest } from '../../addon/binding.js';
import type { Hint } from '../../base/types.js';
import type { Evidence } from './evidence.js';
import { makeHint } from './messages.js';

const UNKNOWN_HOST = /^Host key verification failed/;
/** In the words of ssh, ssh-add, ssh-keygen and git. */
const NO_KEY =
  /Permission denied \([\w,-]*publickey|to your authentication agent|Error connecting to agent|The agent has no identities|Couldn't (load public key|get agent socket|find key in agent)|No private key found for|^(error: )?Load key ".*": Permission denied/;

/** The stored settings are the layer that is wrapped in an array. */
function hasOption({ layers }: CommandRequest): boolean {
  const given = layers.flat().map((layer) => Object(layer).sshAgent);
  return given.filter((it) => it !== undefined).at(-1) === true;
}

async function isListening(path: string | undefined): Promise<boolean> {
  if (!path?.startsWith('/')) return false;
  const socket = net.connect({ path });
  return once(socket, 'connect')
    .then(() => true)
    .catch(() => false)
    .finally(() => socket.destroy());
}

/** Returns undefined if nothing shows that ssh failed. */
export function sshHint(evidence: Evidence): Promise<Hint> | undefined {
  if (!evidence.failed) return undefined;
  const unknownHost = evidence.printed(UNKNOWN_HOST);
  if (!unknownHost && !evidence.printed(NO_KEY)) return undefined;
  if (!hasOption(evidence.request)) return Promise.resolve(makeHint('ssh/off'));
  if (unknownHost) return Promise.resolve(makeHint('ssh/unknown-host'));
  return isListening(evidence.request.hostEnv.SSH_AUTH_SOCK).then((running) =>
    makeHint(running ? 'ssh/no-key' : 'ssh/no-agent'),
  );
}

/** The Node process behind the plugin. It keeps one set of tools for each OpenCode session. */
import {
  createMessageConnection,
  StreamMessageReader,
  StreamMessageWriter,
} from 'vscode-languageserver-protocol/node';
import { createTools, type SandboxTools } from '../tools/toolset.js';
import type { Approval } from '../tools/types.js';
import { openProject } from './project.js';
import { APPROVE, CALL, CLOSE, DESCRIBE, type Place } from './protocol.js';

const place: Place = JSON.parse(process.argv[2]);
const sessions = new Map<string, SandboxTools>();
const connection = createMessageConnection(
  new StreamMessageReader(process.stdin),
  new StreamMessageWriter(process.stdout),
);

let opened: ReturnType<typeof openProject> | undefined;

/** After a bad file it is tried again, so that mending the file is enough. */
function project() {
  opened ??= openProject(place);
  return opened;
}

function toolsOf(sessionId: string): SandboxTools {
  const tools = sessions.get(sessionId) ?? createTools({ ...project().options, sessionId });
  sessions.set(sessionId, tools);
  return tools;
}

async function close(sessionId: string): Promise<void> {
  const tools = sessions.get(sessionId);
  sessions.delete(sessionId);
  await tools?.close();
}

connection.onRequest(DESCRIBE, () => project().prompt());
connection.onRequest(CLOSE, ({ sessionId }) => close(sessionId));
connection.onRequest(CALL, ({ id, sessionId, name, args }, token) => {
  const stop = new AbortController();
  token.onCancellationRequested(() => stop.abort());
  if (token.isCancellationRequested) stop.abort();
  const approve = (approval: Approval) => connection.sendRequest(APPROVE, { id, approval });
  return toolsOf(sessionId).call(name, args, { signal: stop.signal, approve });
});
connection.onClose(() =>
  Promise.all([...sessions.keys()].map(close)).finally(() => process.exit()),
);
connection.listen();

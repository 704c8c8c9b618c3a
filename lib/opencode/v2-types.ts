/** As much of OpenCode 2's plugin API as is used. */

interface Registration {
  dispose(): Promise<void>;
}

type Transform<Editor> = (edit: (editor: Editor) => void) => Promise<Registration>;

export interface ToolContext {
  sessionID: string;
  agent: string;
  messageID: string;
  id: string;
  signal: AbortSignal;
}

export interface ToolEditor {
  list(): { id: string; name: string; options?: { namespace?: string } }[];
  add(tool: object): void;
  remove(id: string): void;
}

export interface Agent {
  id: string;
  permissions: { action: string }[];
}

export interface Context {
  app: { version: string };
  location: { directory: string; project: { directory: string } };
  agent: {
    list(): Promise<{ data: Agent[] }>;
    transform: Transform<{
      list(): Agent[];
      update(id: string, edit: (agent: Agent) => void): void;
    }>;
  };
  event: {
    subscribe(options: object): AsyncIterable<{ type: string; data: { sessionID: string } }>;
  };
  permission: { assert(request: object): Promise<void> };
  session: {
    hook(name: 'prompt', hook: () => Promise<void>): Promise<Registration>;
    hook(
      name: 'context',
      hook: (request: {
        system: object[];
        tools: Record<string, { description: string }>;
      }) => Promise<void>,
    ): Promise<Registration>;
  };
  tool: { transform: Transform<ToolEditor> };
}

export type { OptionalToolName, ToolArguments, ToolName } from './schemas.js';
export { createTools, SandboxTools, TOOL_DEFINITIONS } from './toolset.js';
export type * from './types.js';

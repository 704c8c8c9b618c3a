export { DEFAULT_CONFIG } from './defaults.js';
export { type AbortError, SandboxError, SandboxErrorCode } from './errors.js';
export { QimingSandbox } from './sandbox.js';
export { SandboxConfigManager } from './settings/manager.js';
export type * from './settings-types.js';
export { Sandbox, type SmallResult, type SmallSandboxOptions } from './small-sandbox.js';
export type * from './types.js';
export { findWorkspace } from './workspace.js';

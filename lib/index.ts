export { DEFAULT_CONFIG } from './base/defaults.js';
export { type AbortError, SandboxError, SandboxErrorCode } from './base/errors.js';
export type * from './base/settings-types.js';
export type * from './base/types.js';
export { findWorkspace } from './base/workspace.js';
export type { SandboxOptions } from './core/options.js';
export { QimingSandbox } from './core/sandbox.js';
export { Sandbox, type SmallResult, type SmallSandboxOptions } from './core/small-sandbox.js';
export { SandboxConfigManager } from './settings/manager.js';

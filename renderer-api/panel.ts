/** Defines the two elements. Where there is no DOM, as in server rendering, it defines nothing. */
import { PROMPTS_TAG, SandboxPromptsElement } from './panel/prompts-element.js';
import { SandboxSettingsElement, SETTINGS_TAG } from './panel/settings-element.js';

export type { BridgeError, Question, SandboxBridge } from './channels.js';
export type { SandboxElementProps } from './frameworks.js';
export { SandboxPromptsElement, SandboxSettingsElement };

declare global {
  interface HTMLElementTagNameMap {
    'qiming-sandbox-settings': SandboxSettingsElement;
    'qiming-sandbox-prompts': SandboxPromptsElement;
  }
}

if (typeof customElements !== 'undefined' && !customElements.get(SETTINGS_TAG)) {
  customElements.define(PROMPTS_TAG, SandboxPromptsElement);
  customElements.define(SETTINGS_TAG, SandboxSettingsElement);
}

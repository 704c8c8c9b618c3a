/** What every section of the panel is given. */
import type { Child } from './dom.js';
import type { Store } from './store.js';
import type { Text } from './text/index.js';

export interface Confirmation {
  title: string;
  body: Child[];
  /** The label of the button that goes ahead. */
  action: string;
}

export interface View {
  store: Store;
  text: Text;
  /** Tells a screen reader. */
  announce(message: string): void;
  confirm(confirmation: Confirmation): Promise<boolean>;
  /** Calls `listener` when the user resets the settings, for it to drop what was not saved. */
  onReset(listener: () => void): void;
  /** Calls `listener` when the page is about to close, or the panel is taken out of it. */
  onLeave(listener: () => void): void;
}

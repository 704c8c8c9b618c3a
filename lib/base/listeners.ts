import type { EventEmitter } from 'node:events';
import { messageOf } from './errors.js';

/** Turns what a listener throws into a process warning, so that it cannot end the host. */
export function guardListeners(emitter: Pick<EventEmitter, 'emit'>, owner: string): void {
  const emit = emitter.emit.bind(emitter);
  emitter.emit = (event, ...args) => {
    try {
      return emit(event, ...args);
    } catch (error) {
      process.emitWarning(`'${String(event)}' of ${owner} threw: ${messageOf(error)}`);
      return true;
    }
  };
}

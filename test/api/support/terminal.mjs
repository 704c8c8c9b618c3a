import { until } from './processes.mjs';

/** Types into a process that has a terminal, and waits for what it shows. */
export function watchTerminal(child) {
  let unread = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    unread += text;
  });
  return {
    type: (keys) => child.stdin.write(keys),
    /** Resolves with what was shown up to the end of the next match. */
    async shows(pattern) {
      await until(() => pattern.test(unread)).catch(() => {
        throw new Error(`expected ${pattern}, but the terminal shows ${JSON.stringify(unread)}`);
      });
      const match = pattern.exec(unread);
      const shown = unread.slice(0, match.index + match[0].length);
      unread = unread.slice(shown.length);
      return shown;
    },
  };
}

export const SIZE = { cols: 80, rows: 24 };
export const INTERACTIVE_SHELL = ['env', 'PS1=ready>', 'bash', '--norc', '--noediting', '-i'];
export const PROMPT = /ready>/;
export const [CTRL_C, CTRL_D, CTRL_Z] = ['\x03', '\x04', '\x1a'];

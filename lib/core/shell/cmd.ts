/** The wrapper for cmd, which has no functions. It has several lines, so it runs as a batch file. */
import { type Dialect, FOLDER_GONE, MAX_PARTS, type Variable } from './dialect.js';

/** cmd refuses a longer line, and searching one for a loop would be slow. */
const LONGEST_LINE = 8191;

/** Makes text plain outside quotes. cmd has no way to write a line end in a value. */
const plain = (text: string): string =>
  text
    .replace(/[\^&|<>()"]/g, '^$&')
    .replaceAll('%', '%%')
    .replace(/[\r\n]/g, ' ');

/** One line is written as it is typed, where `for` has %i. A batch file needs %%i. */
function forBatchFile(script: string): string {
  if (script.length > LONGEST_LINE || /[\r\n]/.test(script)) return script;
  if (!/\bfor\s(?:[^%]*\s)?%[a-z]\s+in\b/i.test(script)) return script;
  return script.replace(/%[a-z_]\w+%|%(?=(?:~[a-z]*)?[a-z])/gi, (it) => (it === '%' ? '%%' : it));
}

export const cmd: Dialect = {
  wrap(script, { folder, variables }, mark) {
    const append = (...commands: string[]) => commands.map((it) => `>>"%QIMING_SHELL_FILE%" ${it}`);
    const end = ['echo.', `echo ${mark}`];
    const dump = append('set', ...end, 'cd', `echo ${mark}`);
    const place = folder?.replace(/["\r\n]/g, '?').replaceAll('%', '%%');
    const lines = [
      ...(place ? [`cd /d "${place}" >nul 2>nul`, 'if errorlevel 1 goto qiming_gone'] : []),
      ...variables.map(([name, it]) => `set ${name}=${plain(it?.value ?? '')}`),
      ...dump,
      'call :qiming_script',
      '@set QIMING_SHELL_STATUS=%errorlevel%',
      '@echo off',
      ...dump,
      ...append(...end),
      'exit /b %QIMING_SHELL_STATUS%',
      ':qiming_gone',
      `>&2 echo ${FOLDER_GONE}`,
      ...append(...end, 'echo -', `echo ${mark}`, ...end, ...end, ...end),
      'exit /b 1',
      ':qiming_script',
      forBatchFile(script),
    ];
    return { command: lines.join('\n'), variables: [] };
  },
  mention: /[%!]\w+(?=[%!:])/g,
  isInert: () => false,
  readVariables(section) {
    const variables = new Map<string, Variable>();
    let parts = 0;
    for (const [, name, value] of section.matchAll(/^([A-Za-z_]\w*)=(.*)$/gm)) {
      if (++parts > MAX_PARTS) return undefined;
      variables.set(name, { value, exported: true });
    }
    return variables;
  },
};

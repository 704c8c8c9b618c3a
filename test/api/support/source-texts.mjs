// Finds the English texts that the main process can send to the panel, in the source code.
import fs from 'node:fs';

const root = new URL('../../../', import.meta.url);

export const source = (name) => fs.readFileSync(new URL(name, root), 'utf8');

/** The code of each source file below `folder`. */
export function sourcesIn(folder) {
  const names = fs.readdirSync(new URL(folder, root), { recursive: true });
  return names.filter((it) => /\.([ch]|ts)$/.test(it)).map((it) => source(`${folder}/${it}`));
}

const TOKEN =
  /\/\*.*?\*\/|\/\/[^\n]*|(?:"(?:[^"\\\n]|\\.)*"[\s\\]*)+|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\.)*`/gs;

/** The string literals of C or TypeScript, joined as C joins them. "X" stands for each value. */
export function literalsOf(code) {
  const tokens = (code.match(TOKEN) ?? []).filter((token) => token[0] !== '/');
  return tokens.map((token) => {
    const parts = token[0] === '"' ? token.match(/"(?:[^"\\\n]|\\.)*"/g) : [token];
    return parts
      .map((part) => part.slice(1, -1))
      .join('')
      .replace(/\\(.)/g, '$1')
      .replace(/%(?:\.\d+)?(?:s|d|u|llu)\b|\$\{.*?\}/g, 'X');
  });
}

/** These are parts of a longer text, or no text for people. */
const FRAGMENT =
  /^(Those that this one|This one can|A newer version wrote the settings|Docker Desktop$)/;

const isSentence = (text) => /^([A-Z]\S*|bubblewrap) .*[a-z]/.test(text) && !FRAGMENT.test(text);

/** The problems and the fixes of the status's notes. Those that end open are followed by a detail. */
export function noteTexts() {
  const native = sourcesIn('native');
  const code = [
    ...native.filter((it) => /qs_add_note\(|qs_fix_cgroups\(/.test(it)),
    ...native.flatMap((it) => it.match(/qs_add_status_note\(.*?\);/gs) ?? []),
    ...[...sourcesIn('lib/backends'), ...sourcesIn('lib/addon')].filter((it) =>
      /\bfix(:| =)|new Unavailable\(/.test(it),
    ),
  ];
  const texts = code
    .flatMap(literalsOf)
    .filter(isSentence)
    .map((it) => it.replace(/^X (?=is not in|did not load)/, 'X.node '));
  return texts.map((text) => (/[ a-z]$/.test(text) ? `${text.trimEnd()} X` : text));
}

/** What is said of a value that someone typed into a field. */
export function valueProblems() {
  const files = ['policy/values.c', 'policy/domains.c', 'policy/pattern.c', 'store/document.c'];
  const code = [...files.map((it) => source(`native/${it}`)), source('lib/base/typed-lists.ts')];
  return code.flatMap(literalsOf).flatMap((text) => {
    if (/^(a size|a number|a whole|between)\b/.test(text)) return [`"X" is not ${text}.`];
    const aboutEntry = /^(is|has|starts|names|looks|stands) (?!not stored)/.test(text);
    return aboutEntry ? [`"X" ${text}.`] : [];
  });
}

export function riskTexts() {
  const risks = source('native/inspect/risk.c').match(/RISK\("[^)]*\)/g);
  return risks.flatMap(literalsOf).map((risk) => `This command ${risk}`);
}

/** The doctor's claims and verdicts, and what undo leaves out. */
export function checkTexts() {
  const doctor = source('lib/core/doctor/checks.ts');
  const said = doctor.match(/(?<=claim: |detail: |new Error\(|new Inconclusive\()['"`].*/g);
  const gaps = literalsOf(source('lib/backends/undo-status.ts')).filter((it) => it.includes(' '));
  return [...said.map((line) => literalsOf(line)[0]), ...gaps];
}

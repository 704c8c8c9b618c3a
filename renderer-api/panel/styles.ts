/** A constructed style sheet needs no `style-src` in the page's CSP. */

const THEME = `
  :host {
    color-scheme: light dark;
    --accent: var(--qiming-accent, light-dark(#1f5fd1, #8ab4ff));
    --on-accent: light-dark(#fff, #0d1526);
    --page: var(--qiming-background, light-dark(#f4f5f7, #15171b));
    --card: var(--qiming-card, light-dark(#fff, #1f2228));
    --text: var(--qiming-text, light-dark(#1b1f27, #e7e9ee));
    --muted: light-dark(#59616f, #a3aab8);
    --line: light-dark(#dfe2e8, #343943);
    --edge: light-dark(#868e9c, #717a8a);
    --tint: light-dark(#eff1f5, #2a2e36);
    --good: light-dark(#14663a, #7fdba4);
    --warn: light-dark(#7d4b00, #f3c46b);
    --bad: light-dark(#b01f1f, #ff9d96);
    display: block;
    color: var(--text);
    font: 14px/1.5 var(--qiming-font, system-ui, "PingFang SC", "Microsoft YaHei", sans-serif);
  }
  :host([theme=light]) { color-scheme: light; }
  :host([theme=dark]) { color-scheme: dark; }
  :host(qiming-sandbox-prompts), .overlay { display: contents; }
  :host([hidden]), [hidden], ul:empty, ol:empty { display: none !important; }
  * { box-sizing: border-box; min-width: 0; }
  h2, h3, p, ul, ol, dl, dd { margin: 0; padding: 0; }
  ul, ol { list-style: none; }
  p, li, dd { overflow-wrap: anywhere; }
  h2 { font-size: 20px; line-height: 1.3; }
  h3 { font-size: 15px; }
  h2, h3, strong { font-weight: 600; }
  code, textarea { font: 13px/1.5 ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; }
  code { white-space: pre-wrap; overflow-wrap: anywhere; unicode-bidi: isolate; }
  :focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
  .hint { color: var(--muted); font-size: 13px; }
  .good { --tone: var(--good); }
  .warn { --tone: var(--warn); }
  .bad { --tone: var(--bad); }
  .plain { --tone: var(--muted); }
  .spoken, .problem:empty {
    position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%);
  }
`;

const LAYOUT = `
  .panel {
    container-type: inline-size; position: relative;
    display: grid; gap: 16px; padding: 20px; background: var(--page);
  }
  .sections { display: grid; gap: 16px; }
  .card {
    display: grid; gap: 14px; align-content: start; padding: 16px 18px 18px;
    background: var(--card); border: 1px solid var(--line); border-radius: 10px;
  }
  .card > h3 + .hint, .card > h3 + .stack:has(> .hint:first-child) { margin-top: -10px; }
  .stack { display: grid; gap: 10px; }
  .field { display: grid; gap: 6px; }
  .row { display: flex; gap: 12px; align-items: center; justify-content: space-between; }
  .heading .row { justify-content: start; }
  .lead { font-size: 15px; }
  .fold > summary { font-weight: 500; }
  .fold[open] > summary { margin-bottom: 12px; }
  .more > summary { font-size: 15px; font-weight: 600; }
  .card.outdated { border-color: var(--warn); }
  .status .facts dd { display: block; }
  .heading .badge { font-size: 13px; padding: 4px 12px; }
  .stack > button, .card > button, .field > button { justify-self: start; }
  @container (min-width: 760px) {
    .sections { grid-template-columns: 1fr 1fr; }
    .outdated, .permissions, .preferences { grid-column: 1 / -1; }
  }
`;

const CONTROLS = `
  label, .label { font-weight: 500; }
  button, input[type=text], textarea {
    min-height: 32px; padding: 4px 10px; color: inherit; background: var(--card);
    border: 1px solid var(--edge); border-radius: 6px;
  }
  button, input { font: inherit; }
  button { flex: none; padding-inline: 14px; cursor: pointer; }
  button:hover { background: var(--tint); }
  button[aria-disabled=true] { opacity: 0.55; cursor: default; }
  button.primary { color: var(--on-accent); background: var(--accent); border-color: var(--accent); }
  button.primary:hover { filter: brightness(1.1); }
  button.danger { color: var(--bad); }
  button.small { min-height: 26px; padding: 1px 10px; font-size: 13px; }
  button.quiet, .chips button {
    min-height: 24px; width: 24px; padding: 0; border: 0; background: none;
    color: var(--muted); font-size: 16px; line-height: 1;
  }
  .chips button:hover { color: var(--bad); }
  input[type=text] { flex: none; width: 110px; }
  textarea { flex: 1; resize: none; field-sizing: content; max-height: 150px; padding-block: 5px; }
  textarea:placeholder-shown { white-space: nowrap; overflow: hidden; }
  ::placeholder { color: var(--muted); opacity: 0.9; }
  :is(textarea, input[type=text]):focus-visible { outline-offset: -1px; }
  :is(textarea, input[type=text])[aria-invalid] { border-color: var(--bad); outline-color: var(--bad); }
  .problem { color: var(--bad); font-size: 13px; }
  .problem > span { display: block; }
  .adder { display: flex; gap: 8px; align-items: start; }

  [role=switch] {
    appearance: none; flex: none; position: relative; width: 40px; height: 24px; margin: 0;
    border-radius: 12px; background: var(--edge); cursor: pointer;
  }
  [role=switch]::before {
    content: ""; position: absolute; top: 3px; left: 3px; width: 18px; height: 18px;
    border-radius: 50%; background: var(--card);
  }
  [role=switch]:checked { background: var(--accent); }
  [role=switch]:checked::before { left: 19px; }
  @media (prefers-reduced-motion: no-preference) { [role=switch]::before { transition: left 0.12s; } }
  @media (forced-colors: active) {
    [role=switch] { border: 1px solid; }
    [role=switch]::before { top: 2px; background: CanvasText; }
  }

  .choices { display: grid; gap: 6px; }
  .choice {
    position: relative; display: flex; gap: 10px; padding: 7px 12px;
    border: 1px solid var(--line); border-radius: 8px;
  }
  .choice:hover { border-color: var(--edge); }
  .choice:has(:checked) {
    border-color: var(--accent); background: color-mix(in srgb, var(--accent) 7%, var(--card));
  }
  .choice input {
    z-index: 1; flex: none; width: 16px; height: 16px; margin: 3px 0 0; accent-color: var(--accent);
  }
  .press { display: none; flex: none; margin-left: auto; }
  .choice:has(:focus-visible:not(:checked)) .press { display: block; }
  .choice label::after { content: ""; position: absolute; inset: 0; cursor: pointer; }

  .chips { display: flex; flex-wrap: wrap; gap: 6px; max-height: 220px; overflow-y: auto; }
  .chips li {
    display: flex; align-items: center; padding: 1px 1px 1px 9px;
    background: var(--tint); border-radius: 6px;
  }
  .chips button:focus-visible { outline-offset: -2px; }
  .presets { display: flex; flex-wrap: wrap; gap: 6px; align-items: center; margin-top: 2px; }
`;

const REPORTS = `
  .badge, .banner { background: color-mix(in srgb, var(--tone) 11%, var(--card)); }
  .badge {
    flex: none; display: inline-block; padding: 1px 9px; border-radius: 99px;
    color: var(--tone); font-size: 12px; font-weight: 600; white-space: nowrap;
  }
  .banner { padding: 8px 12px; border-radius: 8px; font-size: 13px; }
  .banner:not(.plain) { color: var(--tone); }
  .strengths { display: grid; grid-template-columns: repeat(auto-fill, minmax(170px, 1fr)); gap: 0 24px; }
  .strengths > div {
    display: flex; gap: 8px; justify-content: space-between; align-items: center;
    padding: 7px 0; border-bottom: 1px solid var(--line);
  }
  .strengths dd { flex: none; }
  .checks { display: grid; gap: 6px; font-size: 13px; }
  .entries > li {
    display: grid; grid-template-columns: auto 1fr; gap: 14px; align-items: baseline;
    padding: 9px 0; border-top: 1px solid var(--line);
  }
  .entries > li > .field > .row { flex-wrap: wrap; gap: 4px 12px; align-items: baseline; }
  time { font-variant-numeric: tabular-nums; }
  .marks { display: flex; flex-wrap: wrap; gap: 8px; align-items: baseline; }
  .refusal { padding: 6px 10px; border-radius: 8px; background: var(--tint); font-size: 13px; }
  .refusal strong, .notice > .field > strong { color: var(--bad); }
  .advice strong { color: var(--warn); }
`;

const UNDO = `
  summary { cursor: pointer; width: fit-content; border-radius: 4px; }
  .checkpoint { display: grid; grid-template-columns: 1fr auto; gap: 0 12px; align-items: start; font-size: 13px; }
  .checkpoint > details > summary { color: var(--muted); line-height: 26px; }
  .checkpoint > .outcome { grid-column: 1 / -1; }
  .changes { display: grid; gap: 4px; margin: 4px 0 0 14px; }
  .patch { margin-top: 4px; padding: 4px 0; border: 1px solid var(--line); border-radius: 6px; }
  .patch li { padding: 0 10px; color: var(--tone); }
  .patch li[class] { background: color-mix(in srgb, var(--tone) 9%, var(--card)); }
  .undone { margin-top: 6px; padding: 8px 10px; border-radius: 8px; background: var(--tint); font-size: 13px; }
  .bullets { list-style: disc; padding-left: 18px; }
  [tabindex="-1"]:focus { outline: none; }
`;

const OVERLAYS = `
  dialog, .notice {
    color: var(--text); background: var(--card); border: 1px solid var(--line);
    border-radius: 12px; box-shadow: 0 10px 36px rgb(0 0 0 / 0.28);
  }
  dialog { width: min(660px, 100vw - 24px); max-width: none; padding: 20px 22px; }
  dialog[open] { display: grid; gap: 14px; }
  dialog::backdrop { background: rgb(8 10 14 / 0.55); }
  dialog h2 { font-size: 17px; }
  dialog h2 + .hint { margin-top: -10px; }
  .facts { display: grid; grid-template-columns: auto 1fr; gap: 8px 14px; align-items: baseline; }
  .facts dt { color: var(--muted); font-size: 13px; min-width: max-content; }
  .facts dd { display: grid; gap: 6px; }
  code.block {
    display: block; max-height: 30vh; overflow-y: auto; padding: 6px 10px;
    background: var(--tint); border-radius: 6px;
  }
  .actions { display: flex; flex-wrap: wrap; gap: 8px; justify-content: end; margin-top: 4px; }
  @media (max-width: 460px) {
    .facts { grid-template-columns: 1fr; gap: 4px; }
    .actions { flex-direction: column; }
  }
  .notices {
    position: fixed; bottom: 16px; left: 16px; z-index: 2147483647;
    max-width: min(400px, 100vw - 32px); pointer-events: none;
  }
  .notice { display: flex; gap: 8px; align-items: start; margin-top: 8px; padding: 10px 8px 10px 14px; }
  .notice > .field { flex: 1; gap: 4px; }
  .deletions .notice { max-height: 45vh; overflow-y: auto; pointer-events: auto; }
  .notice code { max-height: 4.5em; overflow: hidden; }
  .notice button { pointer-events: auto; }
`;

let sheet: CSSStyleSheet | undefined;

export function styleSheet(): CSSStyleSheet {
  if (!sheet) {
    sheet = new CSSStyleSheet();
    sheet.replaceSync(THEME + LAYOUT + CONTROLS + REPORTS + UNDO + OVERLAYS);
  }
  return sheet;
}

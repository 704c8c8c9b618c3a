// The box that runs a command, and the choice of language. The panel itself needs no code.

const WORDS = {
  en: { command: 'Command', run: 'Run', running: 'Running…', exit: 'Exit code' },
  'zh-CN': { command: '命令', run: '运行', running: '正在运行…', exit: '退出码' },
};

/** @param {string} selector */
const find = (selector) => /** @type {HTMLInputElement} */ (document.querySelector(selector));
const words = () => WORDS[/** @type {keyof typeof WORDS} */ (find('#language').value)];

function showLanguage() {
  document.documentElement.lang = find('#language').value;
  find('label').textContent = words().command;
  find('#run').textContent = words().run;
}

find('#language').value = navigator.language.startsWith('zh') ? 'zh-CN' : 'en';
find('#language').addEventListener('change', showLanguage);
showLanguage();

find('form').addEventListener('submit', async (event) => {
  event.preventDefault();
  const box = find('#output');
  box.textContent = words().running;
  box.ariaBusy = 'true';
  const { exitCode, output } = await Reflect.get(window, 'example').run(find('#command').value);
  box.textContent = exitCode === undefined ? output : `${output}[${words().exit} ${exitCode}]`;
  box.ariaBusy = 'false';
});

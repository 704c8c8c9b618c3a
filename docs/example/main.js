const fs = require('node:fs');
const path = require('node:path');
const { app, BrowserWindow, ipcMain, session } = require('electron');
const { QimingSandbox, SandboxConfigManager } = require('@qiming/sandbox-native');
const { registerSandboxIpc } = require('@qiming/sandbox-native/electron');

const sandbox = new QimingSandbox({ settings: new SandboxConfigManager() });
registerSandboxIpc(ipcMain, { sandbox });

app.whenReady().then(() => {
  session.defaultSession.setSpellCheckerEnabled(false);
  session.defaultSession.registerPreloadScript({
    type: 'frame',
    filePath: require.resolve('@qiming/sandbox-native/preload'),
  });
  const window = new BrowserWindow({
    width: 1100,
    height: 860,
    autoHideMenuBar: true,
    webPreferences: {
      preload: path.join(__dirname, 'preload.js'),
      sandbox: true,
      spellcheck: false,
    },
  });
  window.webContents.on('will-navigate', (event) => event.preventDefault());
  window.webContents.setWindowOpenHandler(() => ({ action: 'deny' }));
  window.loadFile('index.html');
  serveCommandBox(window);
});

/**
 * The package has no channel that runs a command. This one stands in for an app's agent.
 * @param {BrowserWindow} window
 */
function serveCommandBox(window) {
  const workspace = path.join(app.getPath('userData'), 'workspace');
  fs.mkdirSync(workspace, { recursive: true });
  window.webContents.ipc.handle('example:run', async (_, command) => {
    try {
      const options = { sessionId: 'example', maxOutputBytes: 64 << 10 };
      const { exitCode, stdout, stderr } = await sandbox.execute(command, workspace, options);
      return { exitCode, output: stdout + stderr };
    } catch (error) {
      return { output: error instanceof Error ? error.message : String(error) };
    }
  });
}

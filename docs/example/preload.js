// The example's own API. A sandboxed preload cannot require a package, so main.js adds the
// sandbox's bridge as a second preload. With a bundler, import '@qiming/sandbox-native/preload'.
const { contextBridge, ipcRenderer } = require('electron');

contextBridge.exposeInMainWorld('example', {
  run: (/** @type {string} */ command) => ipcRenderer.invoke('example:run', command),
});

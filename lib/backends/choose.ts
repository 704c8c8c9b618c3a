import { coreOptions, didNotLoad, findAddon, findHelper } from '../addon/loader.js';
import type { Backend } from './backend.js';
import { NativeBackend } from './native.js';
import { unavailableBackend } from './unavailable.js';

export const BACKENDS = ['native', 'docker', 'portable'] as const;

const DEFAULT_MOUNT_PATH = '/home/sandbox/project';

export interface BackendChoice {
  backend: (typeof BACKENDS)[number];
  helperPath?: string;
  image?: string;
  mountPath?: string;
}

/** Where commands see the workspace, if not at its own path. */
export function mountPathOf({ backend, mountPath = DEFAULT_MOUNT_PATH }: BackendChoice) {
  return { native: undefined, docker: mountPath, portable: '/workspace' }[backend];
}

/** By helper path. A core lasts as long as its thread, so instances share it. */
const loaded = new Map<string, NativeBackend>();

/** For after a set-up, which changes what the host has. */
export function reprobeHost(): void {
  for (const backend of loaded.values()) backend.reprobe();
}

function loadNativeBackend(customHelper: string | undefined): Backend {
  const place = findAddon();
  if ('problem' in place) return unavailableBackend(place);
  const helperPath = customHelper ?? findHelper();
  try {
    let backend = loaded.get(helperPath);
    if (backend === undefined) {
      backend = new NativeBackend(place.addon, coreOptions(helperPath, customHelper));
      loaded.set(helperPath, backend);
    }
    return backend;
  } catch (error) {
    return unavailableBackend(didNotLoad(error));
  }
}

/** The other two are loaded only when chosen. All three have the core hold their rules. */
export function loadBackend(choice: BackendChoice): Backend {
  const core = loadNativeBackend(choice.helperPath);
  if (choice.backend === 'native' || !(core instanceof NativeBackend)) return core;
  if (choice.backend === 'portable') {
    const portable: typeof import('./portable/backend.js') = require('./portable/backend.js');
    return portable.loadPortableBackend(core);
  }
  const docker: typeof import('./docker/backend.js') = require('./docker/backend.js');
  return new docker.DockerBackend(core, choice.image, mountPathOf(choice) as string);
}

// The Debian and Ubuntu packages that each job needs, beyond those of the build.
/** @type {Record<string, string[]>} */
export const SYSTEM_PACKAGES = {
  build: ['bubblewrap', 'gcc', 'g++', 'libc6-dev', 'make', 'python3', 'binutils'],
  test: [
    'libcmocka-dev',
    'libuv1-dev',
    'libsqlite3-dev',
    'git',
    'curl',
    'python3-venv',
    'sqlite3',
    'iproute2',
    'procps',
    'openssl',
    'openssh-client',
    'ripgrep',
  ],
  // An API test uses cargo if it is there, and in CI it must be, for every user.
  rust: ['cargo'],
  agents: ['ripgrep', 'git', 'iproute2', 'python3-pylsp', 'python3-pyflakes'],
  everyday: ['git', 'maven'],
  lint: ['clang-format', 'clang-tidy', 'libcmocka-dev', 'g++-mingw-w64-x86-64-posix'],
  suites: ['libpython3.11-testsuite', 'chromium', 'iproute2'],
  bench: ['socat', 'ripgrep', 'curl', 'iproute2'],
  fuzz: ['clang', 'libclang-rt-dev'],
  electron: ['libgtk-3-0', 'libnss3', 'libasound2', 'libgbm1', 'xvfb', 'xauth', 'fonts-noto-cjk'],
  platforms: [
    'curl',
    'iproute2',
    'openssl',
    'git',
    'procps',
    'debootstrap',
    'e2fsprogs',
    'qemu-system-x86',
    'g++-aarch64-linux-gnu',
    'g++-mingw-w64-x86-64-posix',
    'llvm',
    'locales',
    'wine',
    'wine64',
  ],
};

const { suites, bench, ...inCi } = SYSTEM_PACKAGES;
SYSTEM_PACKAGES.slow = [...SYSTEM_PACKAGES.test, 'debootstrap'];
SYSTEM_PACKAGES.ci = [...Object.values(inCi).flat(), 'ccache'];

// The Debian and Ubuntu packages that each job needs, beyond those of the jobs before it.
export const SYSTEM_PACKAGES = {
  build: ['bubblewrap', 'gcc', 'g++', 'libc6-dev', 'make', 'python3', 'binutils', 'dpkg-dev'],
  test: [
    'libcmocka-dev',
    'git',
    'curl',
    'python3-venv',
    'sqlite3',
    'iproute2',
    'procps',
    'openssl',
    'openssh-client',
  ],
  lint: ['clang-format', 'clang-tidy', 'clang', 'libclang-rt-dev'],
  platforms: ['debootstrap', 'e2fsprogs', 'qemu-system-x86', 'g++-aarch64-linux-gnu'],
};

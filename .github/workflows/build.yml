# Builds and tests on each system, and makes one package that holds all their binaries.
name: build

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # In Debian 12, so that the binaries need no newer C library than package.json states.
  linux:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container:
      image: node:20-bookworm
      # For bubblewrap, and the tests' own network.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
      - run: git config --global safe.directory '*'
      - if: runner.arch == 'X64'
        uses: mamba-org/setup-micromamba@v2
        with: { micromamba-binary-path: /usr/local/bin/micromamba, init-shell: none }
      - if: runner.arch == 'X64'
        run: bash .ci/run
      # The rest of .ci/run needs x86-64, for the guest, Wine and Electron.
      - if: runner.arch != 'X64'
        run: npm run setup -- rust && npm test
      - if: ${{ !cancelled() }}
        run: node dist/cli/main.js doctor --full
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: doctor-${{ matrix.runner }}
          path: qiming-doctor-report.json
      - run: node config/build/prebuild.mjs && tar -cf "prebuilds-$RUNNER_ARCH-linux.tar" prebuilds
      - uses: actions/upload-artifact@v4
        with:
          name: prebuilds-${{ matrix.runner }}
          path: prebuilds-*.tar

  # The sanitizers, and the README's commands in a new Debian root.
  slow:
    runs-on: ubuntu-24.04
    container:
      image: node:20-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
      - run: git config --global safe.directory '*'
      - run: npm run setup && npm run build && npm run test:slow

  others:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel, windows-2022]
    runs-on: ${{ matrix.runner }}
    defaults:
      run: { shell: bash }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        # On Windows an older Node cannot start a child inside an AppContainer, as some tests do.
        with: { node-version: latest }
      - run: npm run setup && npm run build
      - run: node dist/cli/main.js doctor
      - run: npm run test:api
      - if: runner.os == 'Windows'
        name: The same as hidden accounts
        run: |
          node dist/cli/main.js setup --silent
          node test/run-node.mjs api windows any-system-commands any-system-rules any-system-undo
          node dist/cli/main.js setup --remove --silent
      - run: node config/build/prebuild.mjs && tar -cf "prebuilds-$RUNNER_ARCH-$RUNNER_OS.tar" prebuilds
      - uses: actions/upload-artifact@v4
        with:
          name: prebuilds-${{ matrix.runner }}
          path: prebuilds-*.tar

  # Everyday jobs with the runners' own tools, on the oldest and newest macOS that GitHub offers.
  doctor:
    strategy:
      fail-fast: false
      matrix:
        # xcode-27 is the label of macOS 27.
        runner: [macos-15, macos-15-intel, macos-26, xcode-27, windows-2022]
    runs-on: ${{ matrix.runner }}
    defaults:
      run: { shell: bash }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - run: npm run setup && npm run build
      - if: runner.os == 'Windows'
        run: node dist/cli/main.js setup --silent
      - if: ${{ !cancelled() }}
        run: node dist/cli/main.js doctor --full
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: doctor-${{ matrix.runner }}
          path: qiming-doctor-report.json

  package:
    needs: [linux, slow, others]
    runs-on: ubuntu-24.04
    container: node:20-bookworm
    steps:
      - uses: actions/checkout@v4
      # They travel as archives, since an artifact loses the helper's run bit.
      - uses: actions/download-artifact@v4
        with: { pattern: prebuilds-*, merge-multiple: true }
      - run: for archive in prebuilds-*.tar; do tar -xf "$archive"; done
      - run: npm run setup && npm pack
      - uses: actions/upload-artifact@v4
        with: { name: package, path: qiming-sandbox-native-*.tgz }

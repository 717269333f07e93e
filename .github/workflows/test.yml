name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 22
      - run: rustup toolchain install stable --profile minimal --component clippy,rustfmt --no-self-update
      - if: runner.os == 'Linux'
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          "$CONDA/bin/conda" create -y -q -p "$RUNNER_TEMP/mamba" --override-channels -c conda-forge micromamba
          PATH=$PATH:$RUNNER_TEMP/mamba/bin .ci/run
      # The other tests look into /proc, draw in tmux, or need Linux's tools.
      - if: runner.os != 'Linux'
        run: |
          npm ci
          cargo clippy --locked --all-targets -- -D warnings
          cargo test --locked -- --skip workspace:: --skip environment::
          npx vitest run delivery.test imports.test repair.test
          npm run test:portable
      # The git tests play the user with GNU's tools. Git itself is Apple's, as on most Macs.
      - if: runner.os == 'macOS'
        run: |
          brew install coreutils findutils gnu-sed grep git-crypt git-lfs uv
          for tool in coreutils findutils gnu-sed grep; do PATH=$(brew --prefix $tool)/libexec/gnubin:$PATH; done
          mkdir "$RUNNER_TEMP/git" && ln -s /usr/bin/git "$RUNNER_TEMP/git/git"
          PATH=$RUNNER_TEMP/git:$PATH cargo test --locked -- workspace:: environment::
          PATH=$RUNNER_TEMP/git:$PATH cargo test --locked ::slow_ -- --ignored

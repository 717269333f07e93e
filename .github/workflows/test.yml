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
      - run: npm ci
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: npm run test:portable
      # The other tests on a real Pi look into /proc, and draw in tmux.
      - if: runner.os != 'Linux'
        run: npm run test:quick
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq tmux bubblewrap lsof
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          npm run lint
          npm test

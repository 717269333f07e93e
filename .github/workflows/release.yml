# A version tag builds and publishes. A manual run stops at the packed tarballs.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          # Static on Linux, so that one binary serves every distribution.
          - { platform: linux-x64, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { platform: darwin-x64, runner: macos-15-intel, target: x86_64-apple-darwin }
          - { platform: darwin-arm64, runner: macos-15, target: aarch64-apple-darwin }
          - { platform: win32-x64, runner: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/release/offshoot${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install stable --profile minimal --target "$TARGET" --no-self-update
      - run: cargo +stable build --release --locked --target "$TARGET"
      - name: The binary runs, and has the package's version
        run: test "$("$BINARY" --version)" = "offshoot $(node -p 'require("./package.json").version')"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: ${{ env.BINARY }}
          if-no-files-found: error
          overwrite: true

  package:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      # With this, npm knows the workflow as the packages' trusted publisher, and needs no token.
      id-token: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          # Trusted publishing needs npm 11.5.1, which Node 22 does not bring.
          node-version: 24
          package-manager-cache: false
      - uses: actions/download-artifact@v8
        with:
          path: binaries
      - run: node scripts/release.ts binaries release "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - run: npm pack ./release/*
      - uses: actions/upload-artifact@v7
        with:
          name: packages
          path: "*.tgz"
          overwrite: true
      - name: Publish what the registry does not have yet
        if: github.event_name == 'push'
        run: |
          test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
          node scripts/publish.ts release

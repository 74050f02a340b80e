name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  everything:
    name: Every lint, test and emulator, on x86-64 Debian 12
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # The API is checked against the released commit.
          fetch-depth: 0
      # The container's user does not own the checkout.
      - run: git config --global --add safe.directory "$PWD"
      - uses: mamba-org/setup-micromamba@v2
      - run: cargo xtask test

  native:
    name: The Rust crates, on ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      # The tests that are left out link the C library, or need Debian's tools.
      - run: >
          cargo test --locked --workspace --all-features --no-fail-fast
          --exclude tilewright-cli --exclude tilewright-ctests --exclude xtask
      - run: cargo run --locked -- matmul 2x3xf32=1 3x2xf32=2

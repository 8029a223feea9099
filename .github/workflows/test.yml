name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  gate:
    # The whole gate, with the privileges that the namespace, mount and power-cut tests need.
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          # The last release is built from the history.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: sudo --preserve-env=CI env "PATH=$PATH" bash .ci/run

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        node: [20, 22, 24, 26]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - if: runner.os == 'macOS'
        run: echo BASH32=/bin/bash >> "$GITHUB_ENV"
      - run: npm start
      - run: npm test
      - run: npm run test:load

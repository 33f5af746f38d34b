name: Pull request

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/cache@v4
        with:
          path: ~/.cache/gmp-mpfr-sys
          key: gmp-ubuntu-24.04-${{ hashFiles('Cargo.lock') }}
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  gates:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          # A pull request is checked out as a merge, whose first parent is its base.
          fetch-depth: 2
      - uses: ./.github/actions/gates
        with:
          baseline: accuracy/baseline.json
          base: HEAD^
      - name: Vector code is inlined in the release build that the gates made
        run: scripts/check/inlining "$(command -v ulplab)"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: junit
          path: ulplab-*.xml

name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    # .ci/run installs Debian's packages. Ubuntu has Chromium only as a snap.
    container:
      image: golang:1.26-bookworm
      # The tests of process groups need an init that reaps orphans.
      options: --init
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          fetch-depth: 0 # .ci/apidiff needs the commit of the release
      # The checkout belongs to the runner's user, and Go asks Git for the version.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

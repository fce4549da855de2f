name: Tests

on:
  push:
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    # A pull request may come from a fork, so this stays on a hosted runner.
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: debian:12
      # The tests start a Docker engine, whose data cannot lie on the container's own overlay.
      options: --privileged --init --volume /tmp
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: .ci/run

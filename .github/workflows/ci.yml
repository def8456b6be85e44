name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 40
    steps:
      - name: Install git, so that the checkout is a repository
        run: apt-get -qq update && apt-get -qq -y install git ca-certificates make
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6  # Debian 12's is too old for the Go adapter
        with:
          go-version: stable
          cache: false
      - name: Run every step of ci/steps/
        run: git config --global --add safe.directory "$PWD" && .ci/run
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: coverage
          path: build/coverage/index.html

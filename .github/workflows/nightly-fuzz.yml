name: Nightly fuzzing

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly-fuzz

jobs:
  fuzz:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6]
    steps:
      - run: apt-get -qq update && apt-get -qq -y install git ca-certificates make zstd
      - uses: actions/checkout@v6
      - uses: actions/cache/restore@v5
        with:
          path: campaign
          key: campaign-${{ github.run_id }}
          restore-keys: campaign-
      - run: make fuzzers
      - run: fuzz/nightly campaign 900 ${{ matrix.shard }}/6
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: part-${{ matrix.shard }}
          path: campaign

  report:
    needs: fuzz
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v8
        with:
          path: parts
      - run: fuzz/merge campaign parts/* && fuzz/report campaign >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/cache/save@v5
        with:
          path: campaign
          key: campaign-${{ github.run_id }}

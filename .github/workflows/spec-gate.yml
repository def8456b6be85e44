# For the repository that holds a spec; docs/spec-editors.md shows how to call it.
name: Spec gate

on:
  workflow_call:
    inputs:
      spec:
        description: The spec's path in the calling repository
        type: string
        required: true
      suite:
        description: The folder of the calling repository's own clauses and cases, if it has one
        type: string
        default: ""
      conform-repository:
        description: Where conform's source is, as OWNER/NAME
        type: string
        required: true
      conform-ref:
        description: The branch, tag or commit of conform
        type: string
        default: main
    secrets:
      conform-token:
        description: A token that can read conform's repository, if that is private
        required: false

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: actions/checkout@v6
        with:
          repository: ${{ inputs.conform-repository }}
          ref: ${{ inputs.conform-ref }}
          path: .conform
          token: ${{ secrets.conform-token || github.token }}
          persist-credentials: false
      - name: Build conform
        run: .conform/ci/install-packages build && make -C .conform build/conform
      - name: Check the spec against its lock
        env:
          SPEC: ${{ inputs.spec }}
          SUITE: ${{ inputs.suite }}
          BASE: ${{ github.event.pull_request.base.sha || github.event.before }}
        run: .conform/ci/spec-gate "$SPEC" "$BASE" "$SUITE"

# Builds what the inventory needs, validates it on the boards and publishes what passed.
# docs/actions.md lists the repository variables and the secret that configure it.
name: nightly

# Never on a pull request: these runners hold Docker and the boards' keys.
on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      group:
        description: Only this group of boards
      torch:
        description: The PyTorch release, in place of the inventory's
      with:
        description: Packages to build, in place of the inventory's

permissions:
  contents: read

defaults:
  run:
    shell: bash

# Values reach commands through variables only, so that none is ever read as shell code.
env:
  FARM_STORE: ${{ vars.FARM_STORE }}
  FARM_CATALOG: ${{ vars.FARM_CATALOG }}
  INVENTORY: ${{ vars.FARM_INVENTORY || 'inventory.yaml' }}
  TORCH: ${{ inputs.torch || vars.FARM_TORCH }}
  WITH: ${{ inputs.with || vars.FARM_WITH }}

jobs:
  matrix:
    # A fork with no lab would otherwise queue a job every night.
    if: github.event_name == 'workflow_dispatch' || vars.FARM_STORE != ''
    runs-on: ${{ fromJSON(vars.FARM_LAB_RUNNER || '["self-hosted", "linux"]') }}
    timeout-minutes: 20
    outputs:
      compile: ${{ steps.matrix.outputs.compile }}
      build: ${{ steps.matrix.outputs.build }}
      validate: ${{ steps.matrix.outputs.validate }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: ./.github/actions/farm
      - name: Check that the shares can reach the build
        if: vars.FARM_SHARDS > 1
        env:
          HAS_CACHE: ${{ secrets.FARM_REMOTE_CACHE != '' }}
        run: |
          if [ "$HAS_CACHE" != true ]; then
            echo "::error::FARM_SHARDS is above 1, but without a remote cache the shares would" \
              "be wasted. Set the secret FARM_REMOTE_CACHE, or remove FARM_SHARDS."
            exit 1
          fi
      - id: matrix
        name: Work out the builds
        env:
          GROUP: ${{ inputs.group }}
          # A single share would only do the build job's work before it.
          SHARDS: ${{ vars.FARM_SHARDS != '1' && vars.FARM_SHARDS || '' }}
        run: >-
          farm matrix --inventory "$INVENTORY" --group "$GROUP" --torch "$TORCH" --with "$WITH"
          ${SHARDS:+--shards "$SHARDS"} --exact --github-output "$GITHUB_OUTPUT"

  compile:
    name: compile ${{ matrix.shard }} of ${{ matrix.name }}
    needs: matrix
    # GitHub fails on an empty matrix. Without FARM_SHARDS there is no such output at all.
    if: ${{ fromJSON(needs.matrix.outputs.compile || '{"include":[]}').include[0] }}
    runs-on: ${{ fromJSON(vars.FARM_BUILD_RUNNER || '["self-hosted", "linux"]') }}
    timeout-minutes: 1380
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.matrix.outputs.compile) }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: ./.github/actions/farm
      - name: Compile one share into the remote cache
        env:
          BOARDS: ${{ join(matrix.hosts) }}
          SHARD: ${{ matrix.shard }}
          FARM_REMOTE_CACHE: ${{ secrets.FARM_REMOTE_CACHE }}
        run: >-
          farm build --inventory "$INVENTORY" --host "$BOARDS" --torch "$TORCH" --with "$WITH"
          --shard "$SHARD"

  build:
    name: build ${{ matrix.name }}
    needs: [matrix, compile]
    # A share that failed or was skipped costs only time, since the build compiles what is missing.
    if: ${{ !cancelled() && needs.matrix.result == 'success' }}
    runs-on: ${{ fromJSON(vars.FARM_BUILD_RUNNER || '["self-hosted", "linux"]') }}
    timeout-minutes: 1380  # On the job, since a step cannot have more than 360.
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.matrix.outputs.build) }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: ./.github/actions/farm
      - name: Build into the lab's store
        env:
          # All of them, since each may have requirements of its own to compile.
          BOARDS: ${{ join(matrix.hosts) }}
          FARM_REMOTE_CACHE: ${{ secrets.FARM_REMOTE_CACHE }}
        run: farm build --inventory "$INVENTORY" --host "$BOARDS" --torch "$TORCH" --with "$WITH"

  validate:
    name: validate ${{ matrix.host }}
    needs: [matrix, build]
    # One failed build must not keep the other boards from their tests.
    if: ${{ !cancelled() && needs.matrix.result == 'success' }}
    runs-on: ${{ fromJSON(vars.FARM_LAB_RUNNER || '["self-hosted", "linux"]') }}
    timeout-minutes: 240
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.matrix.outputs.validate) }}
    # Runs of this workflow queue here. With --wait, so does this one behind a person or cron.
    concurrency:
      group: farm-board-${{ matrix.host }}
      cancel-in-progress: false
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: ./.github/actions/farm
      - name: Validate with the board's own requirements, tests and models
        env:
          BOARD: ${{ matrix.host }}
          BUILD: ${{ matrix.build }}
        run: >-
          farm validate --inventory "$INVENTORY" --host "$BOARD" --build "$BUILD" --wait 3600
          --junit reports/junit.xml --html reports/report.html --summary "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: report-${{ matrix.host }}
          path: reports/
          overwrite: true

  publish:
    needs: [matrix, validate]
    # farm itself leaves out whatever has not passed.
    if: ${{ !cancelled() && needs.matrix.result == 'success' }}
    runs-on: ${{ fromJSON(vars.FARM_LAB_RUNNER || '["self-hosted", "linux"]') }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: ./.github/actions/farm
      - name: Publish the validated builds
        env:
          INDEX: ${{ vars.FARM_INDEX || '~/farm-index' }}
        run: farm publish "$INDEX"

# Builds what the inventory needs, validates it on the boards and publishes what passed.
# Call it from your own repository, or run it in a copy of this one. docs/actions.md has the set-up.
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
  workflow_call:
    inputs:
      group: {type: string}
      torch: {type: string}
      with: {type: string}
      called:
        description: Leave this as it is. It tells a call from this repository's own schedule.
        type: boolean
        default: true
    secrets:
      FARM_SIGNING_KEY:
        description: The private key that signs builds and results, as PEM
      FARM_REGISTRY_PASSWORD:
        description: The password of FARM_REGISTRY_USER
      FARM_REMOTE_CACHE:
        description: The URL of a server for ccache

permissions:
  contents: read
  packages: read  # For a registry on ghcr.io.

defaults:
  run:
    shell: bash

# Values reach commands through variables only, so that none is ever read as shell code.
env:
  FARM_STORE: ${{ vars.FARM_STORE }}  # With a registry, the action replaces it for each job.
  FARM_CATALOG: ${{ vars.FARM_CATALOG }}
  INVENTORY: ${{ vars.FARM_INVENTORY || 'inventory.yaml' }}
  TORCH: ${{ inputs.torch || vars.FARM_TORCH }}
  WITH: ${{ inputs.with || vars.FARM_WITH }}

jobs:
  matrix:
    # The event is the caller's, and could be a pull request. Every other job needs this one.
    # In a fork that has no lab, the schedule must not queue a job every night.
    if: >-
      contains(fromJSON('["schedule", "workflow_dispatch", "push"]'), github.event_name) &&
      (inputs.called || github.event_name == 'workflow_dispatch' || vars.FARM_STORE != '')
    runs-on: ${{ fromJSON(vars.FARM_LAB_RUNNER || '["self-hosted", "linux"]') }}
    timeout-minutes: 20
    permissions: {contents: read, packages: write}
    outputs:
      compile: ${{ steps.matrix.outputs.compile }}
      build: ${{ steps.matrix.outputs.build }}
      validate: ${{ steps.matrix.outputs.validate }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      # `$/` is the repository of this file at its own commit, while the checkout is the caller's.
      - &farm
        uses: $/.github/actions/farm
        with:
          inventory: ${{ env.INVENTORY }}
          user: ${{ vars.FARM_REGISTRY_USER }}
          password: ${{ secrets.FARM_REGISTRY_PASSWORD }}
      - name: Check that the builds can be signed and pushed
        if: env.REGISTRY != ''
        env:
          KEY: ${{ secrets.FARM_SIGNING_KEY }}
        run: |
          if [ -z "$KEY" ]; then
            echo "::error::The inventory has a registry, but there is no key to sign the builds." \
              "Set the secret FARM_SIGNING_KEY, and pass it on if you call this workflow."
            exit 1
          fi
          farm push --inventory "$INVENTORY" --key <(printenv KEY) --check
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
      - *farm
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
    permissions: {contents: read, packages: write}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.matrix.outputs.build) }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - *farm
      - name: Build into the store
        env:
          # All of them, since each may have requirements of its own to compile.
          BOARDS: ${{ join(matrix.hosts) }}
          FARM_REMOTE_CACHE: ${{ secrets.FARM_REMOTE_CACHE }}
        run: farm build --inventory "$INVENTORY" --host "$BOARDS" --torch "$TORCH" --with "$WITH"
      - name: Push the build
        # Even if one board's program failed, the other boards can use the build.
        if: ${{ !cancelled() && env.REGISTRY != '' }}
        env:
          BUILD: ${{ matrix.id }}
          KEY: ${{ secrets.FARM_SIGNING_KEY }}
        run: farm push --inventory "$INVENTORY" --build "$BUILD" --key <(printenv KEY)
      - name: Keep the logs, since the job's store is about to be removed
        if: failure() && env.REGISTRY != ''
        uses: actions/upload-artifact@v6
        with:
          name: log-${{ matrix.id }}
          path: ${{ env.FARM_STORE }}/logs/
          overwrite: true

  validate:
    name: validate ${{ matrix.host }}
    needs: [matrix, build]
    # One failed build must not keep the other boards from their tests.
    if: ${{ !cancelled() && needs.matrix.result == 'success' }}
    runs-on: ${{ fromJSON(vars.FARM_LAB_RUNNER || '["self-hosted", "linux"]') }}
    timeout-minutes: 240
    permissions: {contents: read, packages: write}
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
      - *farm
      - id: pull
        name: Pull the build and its earlier results
        if: env.REGISTRY != ''
        env:
          BUILD: ${{ matrix.build }}
        run: farm pull --inventory "$INVENTORY" --build "$BUILD"
      - name: Validate with the board's own requirements, tests and models
        env:
          BOARD: ${{ matrix.host }}
          BUILD: ${{ matrix.build }}
        run: >-
          farm validate --inventory "$INVENTORY" --host "$BOARD" --build "$BUILD" --wait 3600
          --junit reports/junit.xml --html reports/report.html --summary "$GITHUB_STEP_SUMMARY"
      - name: Push the result, whether it passed or failed
        if: ${{ !cancelled() && steps.pull.outcome == 'success' }}
        env:
          BUILD: ${{ matrix.build }}
          KEY: ${{ secrets.FARM_SIGNING_KEY }}
        run: farm push --inventory "$INVENTORY" --build "$BUILD" --key <(printenv KEY)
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
    runs-on: ${{ fromJSON(vars.FARM_INDEX_RUNNER || vars.FARM_LAB_RUNNER || '["self-hosted", "linux"]') }}
    timeout-minutes: 60
    env:
      INDEX: ${{ vars.FARM_INDEX || '~/farm-index' }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - *farm
      - name: Pull this run's builds, and those that the index serves
        if: env.REGISTRY != ''
        env:
          BUILDS: ${{ join(fromJSON(needs.matrix.outputs.build).include.*.id, ' ') }}
        # A build that failed is not in the registry, and must not hold back the others.
        run: |
          read -ra builds <<<"$BUILDS"
          said=$(farm pull --inventory "$INVENTORY" "${builds[@]/#/--build=}" --index "$INDEX" --json) ||
            grep -q '"code": *"no-build"' <<<"$said"
      - name: Publish the validated builds
        run: farm publish "$INDEX"

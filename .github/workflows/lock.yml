# A check for pull requests, to call from your own repository: can every board's requirements be met?
# It needs no board, no Docker and no signing key. docs/actions.md says how to call it.
name: lock

on:
  workflow_call:
    secrets:
      FARM_READER_PASSWORD:
        description: The password of FARM_READER_USER, who may only read the registry

permissions:
  contents: read
  packages: read

defaults:
  run:
    shell: bash

env:
  FARM_CATALOG: ${{ vars.FARM_CATALOG }}
  INVENTORY: ${{ vars.FARM_INVENTORY || 'inventory.yaml' }}
  TORCH: ${{ vars.FARM_TORCH }}
  WITH: ${{ vars.FARM_WITH }}

jobs:
  lock:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: $/.github/actions/farm
        with:
          inventory: ${{ env.INVENTORY }}
          user: ${{ secrets.FARM_READER_PASSWORD && vars.FARM_READER_USER }}  # A fork has no secret.
          password: ${{ secrets.FARM_READER_PASSWORD }}
      - uses: $/.github/actions/lock

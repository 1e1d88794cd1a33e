# Copy this to .github/workflows in the repository that has your inventory.
name: nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      group:
        description: Only this group of boards

jobs:
  farm:
    uses: OWNER/farm/.github/workflows/nightly.yml@COMMIT
    permissions: {contents: read, packages: write}
    with:
      group: ${{ inputs.group }}
    secrets:
      FARM_SIGNING_KEY: ${{ secrets.FARM_SIGNING_KEY }}
      FARM_REGISTRY_PASSWORD: ${{ secrets.FARM_REGISTRY_PASSWORD }}
      FARM_REMOTE_CACHE: ${{ secrets.FARM_REMOTE_CACHE }}

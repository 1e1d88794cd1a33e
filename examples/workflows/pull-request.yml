# Copy this to .github/workflows in the repository that has your inventory.
name: pull request

on: pull_request

jobs:
  farm:
    uses: OWNER/farm/.github/workflows/lock.yml@COMMIT
    permissions: {contents: read, packages: read}
    secrets:
      FARM_READER_PASSWORD: ${{ secrets.FARM_READER_PASSWORD }}

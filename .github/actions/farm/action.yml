name: Set up farm
description: >-
  Installs farm from this action's own commit and puts it on PATH. If the inventory has a registry,
  it also sets REGISTRY, and gives the job its own FARM_STORE and its own login.
inputs:
  inventory:
    description: The path of the inventory. Without it, the action only installs farm.
  user:
    description: The registry's user.
  password:
    description: That user's password or token. Without it, the runner's own login is used.
runs:
  using: composite
  steps:
    - id: install
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/../../.."
        scripts/setup
        echo "$PWD/.venv/bin" >>"$GITHUB_PATH"
    - if: inputs.inventory != ''
      shell: bash
      env:
        INVENTORY: ${{ inputs.inventory }}
        REGISTRY_USER: ${{ inputs.user }}
        REGISTRY_PASSWORD: ${{ inputs.password }}
        JOB_TOKEN: ${{ github.token }}
      run: python "$GITHUB_ACTION_PATH/prepare.py"

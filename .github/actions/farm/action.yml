name: Set up farm
description: Installs farm from this checkout and puts it on PATH.
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        scripts/setup
        echo "$PWD/.venv/bin" >>"$GITHUB_PATH"

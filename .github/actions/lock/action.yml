name: Lock every board's requirements
description: Runs `farm lock --all` for lock.yml, after the action `farm` has set up the job.
runs:
  using: composite
  steps:
    - shell: bash
      run: python "$GITHUB_ACTION_PATH/check.py"

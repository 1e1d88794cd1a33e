# Three boards in two groups. docs/fleet.md takes them from `farm build --all` to `farm rollback`.
defaults:
  user: nvidia

groups:
  rovers:
    target: orin-nx
    jetpack: 6.2
    torch: 2.6.0    # Or, to compile no torch, `torch_wheel: FILE`.
    requirements: rover/requirements.txt
    programs: [planner]
    models: [{path: rover/policy.pt, inputs: 1x4}]
    files: [rover/limits.json, rover/setup.bash]
    setup: [$FARM_FILES/setup.bash]
    env: {ROS_DOMAIN_ID: 7}
    tests: [rover/test_rover.py]
  arms:
    target: agx-orin
    jetpack: 6.2
    torch: 2.6.0
    with: [./arm_ops]
    set: {USE_FLASH_ATTENTION: 0}
    tests: [arm_ops/test_arm_ops.py]

devices:
  arm-01: {address: arm-01.local, groups: [arms]}
  arm-02: {address: arm-02.local, groups: [arms]}
  rover-01: {address: rover-01.local, groups: [rovers]}

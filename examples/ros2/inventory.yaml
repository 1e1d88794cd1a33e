# A ROS 2 node as a service that is rolled out, watched and turned back. See docs/ros2.md.
defaults:
  user: nvidia

groups:
  robots:
    target: orin-nx
    jetpack: 6.2
    torch: 2.6.0    # Or, to compile no torch, `torch_wheel: FILE`.
    requirements: requirements.txt
    models: [{path: detector.pt, inputs: 1x3x48x64}]
    files: [detector.service]

    setup: [/opt/ros/humble/setup.bash]
    system_site_packages: true    # ROS needs Python packages that apt installed.
    env: {ROS_DOMAIN_ID: 7}

    # The unit is part of the release, so a return brings the old unit back too.
    restart: >-
      install -D -m 644 -t ~/.config/systemd/user "$FARM_FILES/detector.service" &&
      systemctl --user daemon-reload &&
      systemctl --user enable detector &&
      systemctl --user restart detector
    # If no heartbeat comes, this prints what the node has logged since `restart` copied the unit.
    health: |
      detector_health && exit
      since=$(date +@%s -r ~/.config/systemd/user/detector.service)
      journalctl --user-unit detector --since "$since" --lines 40 --quiet
      exit 1
    ready: 60
    watch: 30

devices:
  robot-01: {address: robot-01.local, groups: [robots]}
  robot-02: {address: robot-02.local, groups: [robots]}

# The boards that `farm validate` tests on. Replace these examples with your own, then run
# `farm devices --probe` to check them. docs/inventory.md describes every key.

# registry: ghcr.io/your-team/builds   # Where the team shares its builds; see docs/registry.md.
# trust: farm.pub

defaults:            # For every device that does not say otherwise.
  user: nvidia

groups:              # What a group's boards should run; docs/fleet.md has more.
  robots:
    # torch: 2.8.0
    # with: [torchvision, ./perception_ops]
    # requirements: requirements.txt
    # restart: systemctl --user restart perception
    # health: curl -fsS localhost:8080/ready

devices:
  orin-nx-01:
    address: orin-nx-01.local   # A host, user@host:port, or an alias from ~/.ssh/config.
    target: orin-nx             # `farm targets` lists the names.
    jetpack: 5.1.2
    python: 3.8                 # The Python that your code runs under.
    groups: [lab]

  xavier-01:
    address: xavier-01.local
    target: agx-xavier
    jetpack: 4.6.3
    python: 3.8                 # JetPack 4 has only 3.6, so farm brings this one.
    groups: [lab, ros]
    workdir: /mnt/nvme/farm     # Default: ~/.farm

  rover-01:
    address: rover@rover-01.local:2222
    target: orin-nano
    jetpack: 6.2
    python: 3.10
    groups: [robots]
    jump: gateway.local         # As for `ssh -J`.
    # identity_file: ~/.ssh/rover
    # known_hosts: known_hosts  # Relative to this file.
    # gpu: false                # Leaves out the GPU tests; the best verdict is then `partial`.

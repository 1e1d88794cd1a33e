# The names that --target takes. A board that is `like` another runs the same binaries.
# Power modes go by name, because their numbers depend on what was flashed.

nano:
  gpu: 5.3
  qemu_cpu: cortex-a57
  soc: [tegra210]
  modules: [p3448, jetson-nano]
  power_modes: [MAXN]
tx1:
  like: nano
  modules: [p2180, p2371-2180, jetson-cv]
tx2:
  gpu: 6.2
  qemu_cpu: cortex-a57
  soc: [tegra186]
  power_modes: [MAXN]

xavier:
  gpu: 7.2
  qemu_cpu: cortex-a76  # Carmel is ARMv8.2 too, and QEMU has no model of it.
  soc: [tegra194]
  power_modes: [MAXN, MODE_20W_6CORE, MODE_15W_6CORE]
agx-xavier:
  like: xavier
  modules: [p2888, galen]
  power_modes: [MAXN]
xavier-nx:
  like: xavier
  modules: [p3668, jetson-xavier-nx]
  power_modes: [MODE_20W_6CORE, MODE_15W_6CORE]  # Mode 0 leaves it two cores.

orin:
  gpu: 8.7
  qemu_cpu: cortex-a76  # Like the A78AE: ARMv8.2 with FP16 and dot products, and no SVE.
  jetpack: 6
  soc: [tegra234, tegra23x]
  power_modes: [MAXN_SUPER, MAXN, 15W, 10W]
agx-orin:
  like: orin
  modules: [p3701]
  power_modes: [MAXN]
orin-nx:
  like: orin
  since: 5.1
  modules: [p3767-0000, p3767-0001]
  power_modes: [MAXN_SUPER, MAXN]
orin-nano:
  like: orin
  since: 5.1.1
  modules: [p3767-0003, p3767-0004, p3767-0005]
  power_modes: [MAXN_SUPER, 15W, 10W]

thor:
  gpu: 11.0
  qemu_cpu: cortex-a76  # A subset of its Neoverse, which only the newest QEMUs come near.
  soc: [tegra264, tegra26x]
  power_modes: [MAXN]

debian:
  qemu_cpu: cortex-a76
debian-cuda:
  gpu: 8.7
  qemu_cpu: cortex-a76

# Debian 12 has gcc 11 too. Its Python is 3.11, so JetPack 6's own 3.10 must be brought.
system: {python: 3.11, glibc: 2.36}
image:
  base: &bookworm {reference: "debian:bookworm-slim", debian_suite: bookworm}
  host_base: *bookworm

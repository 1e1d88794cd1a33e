# Debian 13 has gcc 13 too, with a newer glibc and Python than Ubuntu 24.04's.
system: {python: 3.13, glibc: 2.41, glibcxx: 3.4.33}
image:
  base: &trixie {reference: "debian:trixie-slim", debian_suite: trixie}
  host_base: *trixie

# Debian 11 is the oldest base that the mirror has. Its oldest gcc and its Python replace Ubuntu's.
system: {python: 3.9, gcc: 9.3, glibc: 2.31, glibcxx: 3.4.28, cxxabi: 1.3.12}
pythons: {apt: !replace []}
image:
  base: &bullseye {reference: "debian:bullseye-slim", debian_suite: bullseye}
  host_base: *bullseye

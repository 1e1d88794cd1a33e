# Debian 11 has Ubuntu 20.04's glibc and gcc, and the next Python.
system: {python: 3.9, libraries: [libjpeg.so.62]}
image:
  base: &bullseye {reference: "debian:bullseye-slim", debian_suite: bullseye}
  host_base: *bullseye

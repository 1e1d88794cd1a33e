# For the miniature, which looks for the LAPACK that this names.
packages:
  torch: {env: {LAPACK_LIBRARY: openblas}}

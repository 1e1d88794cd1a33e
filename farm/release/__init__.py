"""Gets builds to boards: the CI matrix, the package index, and bundles for boards offline."""

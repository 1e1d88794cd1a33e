"""The user's requirements: read, resolved for a board with its build pinned, and locked."""

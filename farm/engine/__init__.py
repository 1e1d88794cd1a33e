"""Docker: what the engine is, its images, and buildx."""

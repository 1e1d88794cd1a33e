"""Builds and their results on disk."""

from farm.store.builds import Store

__all__ = ["Store"]

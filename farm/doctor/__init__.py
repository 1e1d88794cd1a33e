"""Checks of a build host or a board, each with its fix."""

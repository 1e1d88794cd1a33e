"""Repeated passes give the right values, from Python and from C++."""

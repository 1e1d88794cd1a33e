"""The typed, immutable values that pass between the parts of farm."""

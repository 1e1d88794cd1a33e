"""The user's own TorchScript models give the same values pass after pass."""

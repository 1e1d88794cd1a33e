"""The boards: the inventory, connections to them, and what they turn out to be."""

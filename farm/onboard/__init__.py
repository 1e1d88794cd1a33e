"""What runs on a board. It imports nothing from the rest of farm and runs on Python 3.6."""

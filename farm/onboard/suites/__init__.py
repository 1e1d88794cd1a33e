"""The suites. Each folder is one, and runs under plain pytest on any machine with torch."""

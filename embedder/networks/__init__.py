"""Plain torch modules and losses: no Lightning, no files."""

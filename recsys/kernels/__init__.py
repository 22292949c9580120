"""The few loops that array code cannot make fast."""

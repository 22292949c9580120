"""Running on Ray. Nothing here is imported by a default run, but for its settings."""

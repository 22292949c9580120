"""Plain torch modules that read text."""

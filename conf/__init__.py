"""Hydra's composition and overlays. The defaults themselves are in embedder.settings."""

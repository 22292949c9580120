"""The model folder and its manifest."""

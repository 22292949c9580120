"""Nearest products, through FAISS."""

"""Titles to words, and words to vectors."""

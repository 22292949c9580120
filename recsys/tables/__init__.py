"""Users' files to events, items, users and reviews."""

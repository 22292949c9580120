"""Users' files in, typed tables out. No other code parses them."""

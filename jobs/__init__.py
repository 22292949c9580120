"""What gets run: the command line and the demo."""

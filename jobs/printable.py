"""Users' text, made safe for a terminal."""

import re

# Control characters, which can move the cursor or retitle the window, and those that reverse the text after them.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)

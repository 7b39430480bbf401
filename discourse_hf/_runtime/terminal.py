"""This module makes users' text safe to print on a terminal."""

import re

# These are control characters, the marks that reverse the direction of a line, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, *, one_line: bool = False) -> str:
    """Replace the characters through which a file could control the terminal.

    Tabs and line feeds stay, unless `one_line` turns each run of white space into one space.
    """
    return _UNSAFE.sub("\ufffd", " ".join(text.split()) if one_line else text)

"""This module escapes users' names and labels, so that a card shows them as plain text."""

import re


def code_span(text: object) -> str:
    """Return the text as inline code, between more backticks than it has in a row itself."""
    line = " ".join(str(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def plain_text(text: object) -> str:
    """Return the text on one line, escaped so that Markdown shows it as it is written."""
    return re.sub(r"[\\`*\[\]<>|&~]|\b_|_\b", r"\\\g<0>", " ".join(str(text).split()))

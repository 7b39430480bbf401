"""Users' names and labels in a card, where they must stay text."""

import re


def code_span(text: object) -> str:
    """Fenced by more backticks than the text has in a row."""
    line = " ".join(str(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def plain_text(text: object) -> str:
    """One line that Markdown shows as it is written."""
    return re.sub(r"[\\`*\[\]<>|&~]|\b_|_\b", r"\\\g<0>", " ".join(str(text).split()))

"""The newswire and forum markup of LDC's source texts, which is not always well-formed XML."""

import re

_TAG = re.compile(r"<(\s*+/)?\s*+([A-Za-z][\w-]*+)[^<>]*+>")
_INLINE = ("a", "b", "i", "img", "u")
_NOT_BODY = ("headline", "dateline", "datetime", "docid", "docno", "doctype")


def blank_markup(raw: str) -> tuple[str, str]:
    """The headline, and the text with everything but its body turned into white space, so that offsets still hold."""
    parts, headline, position, inside = [], "", 0, ""
    for tag in _TAG.finditer(raw):
        between, name = raw[position : tag.start()], tag[2].lower()
        if inside == "headline":
            headline += f" {between}"
        parts += ["\n" * len(between) if inside else between, (" " if name in _INLINE else "\n") * len(tag[0])]
        if name not in _INLINE:
            inside = name if name in _NOT_BODY and not tag[1] and not tag[0].endswith("/>") else ""
        position = tag.end()
    return headline, "".join([*parts, raw[position:]])

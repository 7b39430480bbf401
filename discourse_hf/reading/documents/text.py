"""A .txt or .md file as one article."""

import re

from ...models.splitting import LIST_MARKER, split_paragraphs
from ..entries import Entry

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(\w[\w-]*:.*?\n)---[ \t]*\n", re.DOTALL)
_TITLE_KEY = re.compile(r"""^title:[ \t]*(["']?)(.*?)\1[ \t]*$""", re.MULTILINE)
_MARKDOWN_TITLE = re.compile(r"\s*(?:#{1,6}[^\S\n]+([^\n]+)|([^\n]+)\n={3,}[ \t]*)(?:\n|$)")
_ENDS_A_SENTENCE = re.compile(r"""[.!?:;,…。！？：।॥]["'”’)\]」』]*$""")
_MOST_HEADLINE_WORDS = 25


def text_entry(text: str, name: str, *, markdown: bool, find_headline: bool) -> Entry:
    """The headline is a Markdown title, or else a short first paragraph that does not end as a sentence does."""
    start, headline = 0, ""
    if markdown and (front := _FRONT_MATTER.match(text)):
        title = _TITLE_KEY.search(front[1])
        start, headline = front.end(), title[2] if title else ""
    if not find_headline:
        return Entry(id=name, text=text, start=start)
    if markdown and (heading := _MARKDOWN_TITLE.match(text, start)):
        start, headline = heading.end(), (heading[1] or heading[2]).strip()
    elif not headline:
        paragraphs = split_paragraphs(text[start:])
        first, second = next(paragraphs, None), next(paragraphs, None)
        if first and second:
            words = text[start + first[0] : start + first[1]].split()
            is_body = _ENDS_A_SENTENCE.search(words[-1]) or all(
                LIST_MARKER.match(text, start + left) for left, _ in (first, second)
            )
            if len(words) <= _MOST_HEADLINE_WORDS and not is_body:
                start, headline = start + first[1], " ".join(words)
    return Entry(id=name, headline=headline, text=text, start=start)

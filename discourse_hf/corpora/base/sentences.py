"""This module splits the texts of corpora that do not mark their sentences."""

import re
from dataclasses import dataclass
from itertools import accumulate, pairwise

from ...models.splitting import Span, Splitter, find_sentences, split_by_language

_BLANK_LINE = re.compile(r"\n[^\S\n]*+\n")


@dataclass(frozen=True)
class SplitText:
    """The sentences of a text, each with its character offsets and the index of its paragraph."""

    sentences: list[str]
    offsets: list[Span]
    paragraph: list[int]


def split_text(text: str, splitter: Splitter = split_by_language) -> SplitText:
    """Split a text as `tag` does. White space inside a sentence is normalised, and a blank line starts a paragraph."""
    spans = find_sentences(text, splitter(text))
    breaks = (bool(_BLANK_LINE.search(text, left[1], right[0])) for left, right in pairwise(spans))
    paragraph = list(accumulate(breaks, initial=0))[: len(spans)]
    return SplitText([" ".join(text[start:end].split()) for start, end in spans], spans, paragraph)

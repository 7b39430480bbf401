"""The forms in which a document can be given, and the one form that is tagged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from .splitting import Span, Splitter, find_sentences

# The result for one document: for each sentence its text, offsets, labels and probabilities.
Sentences = list[dict[str, Any]]
HEADLINE_KEYS = ("headline", "title")


@dataclass(frozen=True)
class Article:
    headline: str
    sentences: list[str]
    spans: list[Span]

    @classmethod
    def from_text(cls, text: str, splitter: Splitter, *, headline: str = "", start: int = 0) -> "Article":
        """Split `text[start:]`; the spans count from the beginning of `text`."""
        body = text[start:]
        spans = [(start + left, start + right) for left, right in find_sentences(body, splitter(body))]
        return cls(headline, [text[left:right] for left, right in spans], spans)

    @classmethod
    def from_sentences(cls, sentences: Sequence[str], *, headline: str = "", text: str | None = None) -> "Article":
        """The spans index `text`, or without one `" ".join(sentences)`."""
        if not all(isinstance(sentence, str) for sentence in sentences):
            raise ValueError("every entry of 'sentences' must be a string.")
        if text is None:
            starts = accumulate((len(sentence) + 1 for sentence in sentences), initial=0)
            return cls(headline, list(sentences), [(at, at + len(s)) for s, at in zip(sentences, starts, strict=False)])
        spans = [(0, 0)]
        for sentence in sentences:
            if (start := text.find(sentence, spans[-1][1])) < 0:
                raise ValueError(
                    f"sentence {len(spans)}, {sentence!r:.60}, is not in 'text'. Give only one of the two."
                )
            spans.append((start, start + len(sentence)))
        return cls(headline, list(sentences), spans[1:])


def _is_missing(value: Any) -> bool:
    """pandas writes a missing value as NaN or as its own NA."""
    return value is None or (isinstance(value, float) and value != value) or type(value).__name__ == "NAType"


def lacks_text(document: Any) -> bool:
    """Whether a document's cell is empty. A mapping with neither `text` nor `sentences` is a mistake instead."""
    cells = (
        [document.get(key) for key in ("text", "sentences") if key in document]
        if isinstance(document, Mapping)
        else [document]
    )
    return bool(cells) and all(map(_is_missing, cells))


def as_article(document: Any, splitter: Splitter) -> Article:
    """From raw text, a list of sentences, or a mapping with `text` or `sentences` and perhaps `headline` or `title`."""
    if isinstance(document, Article):
        return document
    if isinstance(document, str):
        document = {"text": document}
    elif isinstance(document, list | tuple):
        document = {"sentences": document}
    if isinstance(document, Mapping):
        text, sentences = document.get("text"), document.get("sentences")
        headline = next((str(document[key]) for key in HEADLINE_KEYS if not _is_missing(document.get(key))), "")
        # pandas gives lists as arrays.
        sentences = getattr(sentences, "tolist", lambda: sentences)()
        if isinstance(sentences, list | tuple):
            return Article.from_sentences(sentences, headline=headline, text=text if isinstance(text, str) else None)
        if isinstance(text, str):
            return Article.from_text(text, splitter, headline=headline)
    raise ValueError(
        "a document is a string, or a mapping with 'text' (a string) or 'sentences' (a list of strings) and "
        f"optionally 'headline'; got {document!r:.80}."
    )

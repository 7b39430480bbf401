"""Provide NewsDiscourse's articles as the raw text that a user would have."""

from itertools import groupby
from typing import Any

from discourse_hf import load_corpus
from discourse_hf.corpora.schema import named_rows


def news_articles(split: str, every: int = 1) -> list[dict[str, Any]]:
    """Return the articles of one split, or only every so many of them."""
    return named_rows(load_corpus("news_discourse")[split])[::every]


def raw(row: dict[str, Any]) -> dict[str, str]:
    """Join an article's sentences into paragraphs, and return its headline and its text."""
    paragraphs = groupby(zip(row["paragraph"], row["sentences"], strict=True), key=lambda pair: pair[0])
    text = "\n\n".join(" ".join(sentence for _, sentence in group) for _, group in paragraphs)
    return {"headline": row["headline"], "text": text}

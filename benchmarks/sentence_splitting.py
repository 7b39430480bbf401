"""Precision and recall of sentence boundaries on NewsDiscourse and GUM, for this package's splitter and for others.

    python benchmarks/sentence_splitting.py

Each corpus's sentences are joined into their paragraphs. A boundary is a sentence's end, other than the document's
last. The rules were chosen on the training and validation splits. sentencex is scored where it is installed.
"""

from collections.abc import Callable, Iterable
from importlib.util import find_spec
from itertools import accumulate
from typing import Any

import nupunkt
from news_text import raw
from results_file import save_results

from discourse_hf import load_corpus
from discourse_hf.models.splitting import split_sentences

Split = Callable[[str], Iterable[str]]


def boundaries(sentences: Iterable[str]) -> set[int]:
    """Counted in characters other than white space."""
    ends = set(accumulate(len("".join(sentence.split())) for sentence in sentences))
    return ends - {0, max(ends, default=0)}


def score(split: Split, rows: list[dict[str, Any]]) -> dict[str, float]:
    right = found = gold = 0
    for row in rows:
        guessed, true = boundaries(split(raw(row)["text"])), boundaries(row["sentences"])
        right, found, gold = right + len(guessed & true), found + len(guessed), gold + len(true)
    return {"precision": round(100 * right / found, 2), "recall": round(100 * right / gold, 2), "boundaries": gold}


def by_paragraph(split: Split) -> Split:
    return lambda text: [sentence for paragraph in text.split("\n\n") for sentence in split(paragraph)]


def splitters() -> dict[str, Split]:
    found = {
        "discourse_hf": lambda text: [text[start:end] for start, end in split_sentences(text)],
        "nupunkt": by_paragraph(lambda text: [text[start:end] for start, end in nupunkt.sentence_spans(text)]),
    }
    if find_spec("sentencex"):
        import sentencex

        found["sentencex"] = by_paragraph(lambda text: sentencex.segment("en", text))
    return found


def main() -> None:
    figures = {
        f"{corpus} {part}": {name: score(split, rows.to_list()) for name, split in splitters().items()}
        for corpus in ("news_discourse", "gum_rst")
        for part, rows in load_corpus(corpus).items()
    }
    save_results("sentence_splitting", figures)


if __name__ == "__main__":
    main()

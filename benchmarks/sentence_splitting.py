"""Measure the precision and recall of sentence boundaries on every corpus that has gold sentences.

    python benchmarks/sentence_splitting.py [--against CHECKOUT]

Each document's sentences are joined into its paragraphs, or into one where the corpus marks none. A boundary is a
sentence's end, other than the document's last. The rules were chosen on the training and validation documents, and
this scores the test documents. `--against` also scores the splitter in another checkout, such as the last release.
"""

import argparse
import importlib
import re
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from types import ModuleType
from typing import Any

import nupunkt
import sentencex
from results_file import save_results
from translations import read_articles

from discourse_hf import load_corpus
from discourse_hf.models.splitting import Span, split_by_language, split_paragraphs

Split = Callable[[str], list[Span]]
ENGLISH_CORPORA = ("news_discourse", "gum_rst", "csabstruct", "biorc800", "nicta_piboso", "disapere")
LONG_WORD = re.compile(r"\b(?![IVX]+\b)[^\W\d]{3,}")


@dataclass(frozen=True)
class GoldText:
    """A document's text, and the offsets at which its sentences end."""

    text: str
    ends: list[int]


@dataclass(frozen=True)
class GoldCorpus:
    """A corpus's training and test documents. If `by_words`, boundaries are compared by the words before them."""

    name: str
    language: str
    train: list[GoldText]
    test: list[GoldText]
    by_words: bool = False


def joined(sentences: list[str], paragraphs: list[int] | None = None) -> GoldText:
    """Join sentences into a text, with a blank line between paragraphs, and note where each sentence ends."""
    gaps = ["", *(" " if left == right else "\n\n" for left, right in pairwise(paragraphs or [0] * len(sentences)))]
    parts = [gap + " ".join(sentence.split()) for gap, sentence in zip(gaps, sentences, strict=True)]
    return GoldText("".join(parts), list(accumulate(map(len, parts)))[:-1])


def read_corpus(name: str, ending: str = "", **options: Any) -> tuple[list[GoldText], list[GoldText]]:
    """Return the training and the test documents, with `ending` added to each sentence."""
    splits = load_corpus(name, **options)
    train, test = (
        [joined([sentence + ending for sentence in row["sentences"]], row["paragraph"]) for row in splits[split]]
        for split in ("train", "test")
    )
    return train, test


def gold_corpora() -> Iterator[GoldCorpus]:
    """Yield every corpus that has gold sentences."""
    for name in ENGLISH_CORPORA:
        yield GoldCorpus(name, "en", *read_corpus(name))
    # Its publishers removed the full stop from each sentence.
    yield GoldCorpus("legal_roles", "en", *read_corpus("legal_roles", ending=".", fold=0))
    # Its paragraph numbers stand now at the end of one sentence, now at the start of the next.
    for code in ("cs", "de", "fr"):
        yield GoldCorpus(f"lex_rosetta {code}", code, *read_corpus("lex_rosetta", language=code), by_words=True)
    for code, articles in read_articles().items():
        texts = [joined(lines[1:]) for lines in articles]
        yield GoldCorpus(f"ntrex {code}", code, texts[::2], texts[1::2])


def score(split: Split, corpus: GoldCorpus) -> dict[str, float]:
    """Return a splitter's precision and recall of the boundaries in a corpus's test documents."""
    right = found = wanted = 0
    for document in corpus.test:
        guessed, gold = [end for _, end in split(document.text)[:-1]], document.ends
        if corpus.by_words:
            words = [word.start() for word in LONG_WORD.finditer(document.text)]
            guessed, gold = ([bisect_left(words, end) for end in ends] for ends in (guessed, gold))
        right += (Counter(guessed) & Counter(gold)).total()
        found, wanted = found + len(guessed), wanted + len(gold)
    return {
        "precision": round(100 * right / max(found, 1), 2),
        "recall": round(100 * right / wanted, 2),
        "boundaries": wanted,
    }


def by_paragraph(split: Split) -> Split:
    """Return a splitter that gives a library one paragraph at a time, and trims the spans that it finds."""

    def split_text(text: str) -> list[Span]:
        spans = [(at + left, at + right) for at, end in split_paragraphs(text) for left, right in split(text[at:end])]
        return [(start, start + len(text[start:end].rstrip())) for start, end in spans]

    return split_text


def libraries(corpus: GoldCorpus) -> dict[str, Split]:
    """Return the libraries alone, and Punkt trained on the corpus's own unlabelled training text."""
    trained = nupunkt.PunktSentenceTokenizer(
        nupunkt.PunktTrainer("\n\n".join(document.text for document in corpus.train)).get_params()
    )

    def by_sentencex(text: str) -> list[Span]:
        found = sentencex.get_sentence_boundaries(corpus.language, text)
        return [(sentence["start_index"], sentence["end_index"]) for sentence in found]

    splits: dict[str, Split] = {
        "nupunkt": nupunkt.sentence_spans,
        "sentencex": by_sentencex,
        "Punkt trained on the corpus": lambda text: list(trained.span_tokenize(text)),
    }
    return {name: by_paragraph(split) for name, split in splits.items()}


def splitter_in(checkout: Path) -> Split:
    """Return the default splitter of another checkout. Its folder `models` imports nothing from outside itself."""
    package = sys.modules["other_models"] = ModuleType("other_models")
    package.__path__ = [str(checkout / "discourse_hf" / "models")]
    split: Split = importlib.import_module("other_models.splitting").split_by_language
    return split


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="a checkout whose splitter is scored too")
    checkout = parser.parse_args().against
    ours: dict[str, Split] = {"discourse_hf": split_by_language}
    if checkout:
        ours["other checkout"] = splitter_in(checkout)
    figures = {
        corpus.name: {name: score(split, corpus) for name, split in (ours | libraries(corpus)).items()}
        for corpus in gold_corpora()
    }
    save_results("sentence_splitting", figures)


if __name__ == "__main__":
    main()

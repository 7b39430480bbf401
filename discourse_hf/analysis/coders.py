"""Each coder's labels for the archive's sentences, and how far the coders agree with the tagger and each other."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from ..models.digests import letters_of
from ..models.errors import UserError
from ..models.suggestions import unknown_name
from ..reading.cells import label_name
from ..results.checked import CheckedArticle, CheckedFile, CheckedSentence, in_order_of_time
from ..results.codebook import Codebook
from ..results.tagged import Tagged
from ..results.tagged_files import Head

# For each article's key and each sentence's number, its row in the archive's excerpt.
Places = dict[str, dict[int, int]]
_SAME_SOURCE = "Give the tagged file that the sample was drawn from."


@dataclass(frozen=True)
class Codings:
    """`labels` has, for each coder and each head, (sentences of the excerpt, labels) with NaN where there is none."""

    labels: dict[str, list[np.ndarray]]
    cautions: list[str]


def places_in(tagged: Tagged) -> Places:
    places: Places = {}
    keys = tagged.articles["key"].iloc[tagged.excerpt["article"]]
    for row, (key, number) in enumerate(zip(keys, tagged.excerpt["sentence"].tolist(), strict=True)):
        places.setdefault(key, {})[number] = row
    return places


def check_source(tagged: Tagged, files: Sequence[CheckedFile]) -> None:
    """Refuses a sample of other articles, of other texts, or of the same ones split otherwise."""
    places, texts = places_in(tagged), tagged.excerpt["text"].tolist()
    for article in (article for file in files for article in file.articles):
        _check_texts(article, {number: texts[row] for number, row in places.get(article.key, {}).items()}, tagged.name)


def book_for(file: CheckedFile, head: Head, is_first: bool) -> Codebook | None:
    """The labels that the file offered for a head, known by the labels themselves, or else by its name or its place."""

    def fit(book: Codebook) -> tuple[int, bool]:
        is_named = label_name(book.name) == label_name(head.name) if book.name else is_first
        return len({*map(label_name, book.labels)} & {*map(label_name, head.labels)}), is_named

    return best if any(fit(best := max(file.books, key=fit))) else None


def join_coders(tagged: Tagged, files: Sequence[CheckedFile]) -> Codings:
    """One coder's files are joined, and the later label wins. Files that name nobody are one coder's if they never
    differ, as two saves of one page do."""
    check_source(tagged, files)
    places, heads = places_in(tagged), [tags.head for tags in tagged.tags]
    columns = {file.name: _columns(file, heads, tagged.name) for file in files}
    if unchecked := [head for at, head in enumerate(heads) if all(own[at] is None for own in columns.values())]:
        raise UserError(
            f"{files[0].name} has no labels for the head {unchecked[0].name}. Draw the sample with the same --cross; "
            "with the same seed it has the same sentences, and both files can be given."
        )
    named: dict[str, list[np.ndarray]] = {}
    unnamed: dict[str, list[np.ndarray]] = {}
    spellings: dict[str, str] = {}
    changed = 0
    for file, article, number, sentence in in_order_of_time(files):
        coder = spellings.setdefault(label_name(sentence.coder), sentence.coder)
        if (coder or file.name) not in (codings := named if coder else unnamed):
            codings[coder or file.name] = [np.full((len(tagged.excerpt), len(head.labels)), np.nan) for head in heads]
        for head, column, coding in zip(heads, columns[file.name], codings[coder or file.name], strict=True):
            if column in sentence.labels:
                row, given = coding[places[article.key][number]], _given(sentence, str(column), head)
                changed += bool((row == 1 - given).any())
                row[:] = given
    cautions = [f"One coder's files differ on {changed:,} labels, and the later ones are used."] if changed else []
    stacks = list(map(np.stack, zip(*unnamed.values(), strict=True)))
    if any((np.fmax.reduce(stack) > np.fmin.reduce(stack)).any() for stack in stacks):
        cautions.append(
            f"{len(unnamed)} checked files name no coder and differ, so each is taken for another coder's. If some are "
            "one person's, put the same name in their column coder."
        )
    elif len(unnamed) > 1:
        unnamed = {" + ".join(unnamed): list(map(np.fmax.reduce, stacks))}
    return Codings(named | unnamed, cautions)


def agreements(tagger: np.ndarray, coders: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    """Over the sentences that both have labelled, unweighted. Several labels agree only if all of them do."""
    from ..evaluation.agreement import compare_labellings  # scikit-learn takes a second to import

    rows = []
    for (first, one), (second, other) in combinations([("the tagger", tagger), *coders.items()], 2):
        if (both := ~np.isnan(one[:, 0] + other[:, 0])).any():
            scores = compare_labellings(one[both, :-1] > 0, other[both, :-1] > 0)
            rows.append({"first": first, "second": second, "sentences": int(both.sum()), **scores})
    return rows


def _columns(file: CheckedFile, heads: Sequence[Head], source: str) -> list[str | None]:
    """For each of the archive's heads, its name in the file."""
    books = [book_for(file, head, head is heads[0]) for head in heads]
    # A file of the crossed head alone is not the first head's too.
    if books[0] in books[1:]:
        books[0] = None
    for head, book in zip(heads, books, strict=True):
        offered = {*map(label_name, book.labels)} if book else ()
        if offered and (missing := [label for label in head.labels if label_name(label) not in offered]):
            raise UserError(
                f"{source} has the label {missing[0]!r}, which the coder of {file.name} could not choose, so its share "
                "would come out as 0. Check a sample with all the labels, mend the label, or name another --task."
            )
    return [book.name if book else None for book in books]


def _given(sentence: CheckedSentence, column: str, head: Head) -> np.ndarray:
    labels, known = sentence.labels[column], head.indices
    if unknown := [label for label in labels if label not in known]:
        raise UserError(f"{sentence.place}: {unknown_name('label', unknown[0], head.labels)}")
    if len(labels) != 1 and not head.multilabel:
        raise UserError(f"{sentence.place}: {len(labels)} labels, where this task takes one.")
    given = np.zeros(len(head.labels))
    given[[known[label] for label in labels]] = 1
    return given


def _check_texts(article: CheckedArticle, tagged: dict[int, str], source: str) -> None:
    for number, sentence in article.sentences.items():
        if number not in tagged:
            what = f"no sentence {number} in" if tagged else "no article"
            raise UserError(f"{sentence.place}: {source} has {what} {article.id!r}. {_SAME_SOURCE}")
    if article.design and article.design.length != len(tagged):
        raise UserError(
            f"{sentence.place}: {article.id!r} had {article.design.length} sentences when it was drawn, and has "
            f"{len(tagged)} in {source}. {_SAME_SOURCE} If it was drawn untagged, tag with the same --splitter."
        )
    pairs = [(own, tagged[number]) for number, own in article.sentences.items()]
    changed = [(own, text) for own, text in pairs if own.text and text and not _is_same(own.text, text)]
    # A coder may mend a typing error, and Excel may turn a short sentence into a number. Neither gives its neighbour.
    if len(changed) > len(pairs) / 2 or any(own.text in tagged.values() for own, _ in changed):
        own, text = changed[0]
        raise UserError(
            f"{own.place} reads {own.text!r:.60}, where {source} has {text!r:.60}. {_SAME_SOURCE} If you sorted the "
            "sample, sort all of its columns together."
        )


def _is_same(saved: str, text: str) -> bool:
    """Saving in another encoding garbles the letters outside ASCII, or turns them into question marks."""
    if saved == text or ("??" in saved and saved.encode("ascii", "replace") == text.encode("ascii", "replace")):
        return True
    own, original = letters_of(saved), letters_of(text)
    latin = [re.sub("[^a-z0-9]", "", letters) for letters in (own, original)]
    return own == original or (latin[0] == latin[1] and 2 * len(latin[1]) > len(original))

"""Each coder's labels for the archive's sentences."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..models.digests import letters_of
from ..models.errors import UserError
from ..models.suggestions import unknown_name
from ..reading.cells import label_name
from ..results.checked_labels import CheckedArticle, CheckedFile, CheckedSentence, in_order_of_time
from ..results.codebook import Codebook
from ..results.tagged import Tagged
from ..results.tagged_files import Head

# For each article's key and each sentence's number, its row in the archive's excerpt.
Places = dict[str, dict[int, int]]
_SAME_SOURCE = "Give the tagged file that the sample was drawn from."


# For each head, the labels as (rows of the archive's excerpt, labels), with NaN in the rows that have none.
Coding = list[np.ndarray]


@dataclass(frozen=True)
class Codings:
    """The labels of each coder, and those by which an adjudicator has decided between them."""

    coders: dict[str, Coding]
    adjudicated: Coding
    cautions: list[str]

    @cached_property
    def final(self) -> dict[str, Coding]:
        """Each coder's labels, with the adjudicator's in the place of those that they overrule."""
        return {
            name: [
                np.where(np.isnan(own + ruling), own, ruling)
                for own, ruling in zip(coding, self.adjudicated, strict=True)
            ]
            for name, coding in self.coders.items()
        }

    @cached_property
    def disputed(self) -> np.ndarray:
        """For each row of the excerpt, whether its coders disagree and nobody has decided between them."""
        return _differ(list(self.final.values()))

    @property
    def adjudicated_count(self) -> int:
        return int((_differ(list(self.coders.values())) & ~self.disputed).sum())


def places_in(tagged: Tagged) -> Places:
    """Index the rows of the archive's excerpt by article and sentence."""
    places: Places = {}
    keys = tagged.articles["key"].iloc[tagged.excerpt["article"]]
    for row, (key, number) in enumerate(zip(keys, tagged.excerpt["sentence"].tolist(), strict=True)):
        places.setdefault(key, {})[number] = row
    return places


def check_source(tagged: Tagged, files: Sequence[CheckedFile]) -> None:
    """Refuse a sample of other articles, of other texts, or of the same ones split otherwise."""
    places, texts = places_in(tagged), tagged.excerpt["text"].tolist()
    for article in (article for file in files for article in file.articles):
        _check_texts(article, {number: texts[row] for number, row in places.get(article.key, {}).items()}, tagged.name)


def book_for(file: CheckedFile, head: Head, is_first: bool) -> Codebook | None:
    """Find the labels that a file offered for a head: by the labels themselves, or else by its name or its place."""

    def fit(book: Codebook) -> tuple[int, bool]:
        is_named = label_name(book.name) == label_name(head.name) if book.name else is_first
        return len({*map(label_name, book.labels)} & {*map(label_name, head.labels)}), is_named

    return best if any(fit(best := max(file.books, key=fit))) else None


def join_coders(tagged: Tagged, files: Sequence[CheckedFile]) -> Codings:
    """Join each coder's files. The coder's last action on a sentence wins.

    Files that name nobody are one coder's if they never differ, as two saves of one page do.
    """
    check_source(tagged, files)
    places, heads = places_in(tagged), [tags.head for tags in tagged.tags]
    columns = {file.name: _columns(file, heads, tagged.name) for file in files}
    if unchecked := [head for at, head in enumerate(heads) if all(own[at] is None for own in columns.values())]:
        raise UserError(
            f"{files[0].name} has no labels for the head {unchecked[0].name}. Draw the sample with the same --cross; "
            "with the same seed it has the same sentences, and both files can be given."
        )

    def empty() -> Coding:
        return [np.full((len(tagged.excerpt), len(head.labels)), np.nan) for head in heads]

    named: dict[str, Coding] = {}
    unnamed: dict[str, Coding] = {}
    adjudicated, spellings, changed = empty(), dict[str, str](), 0
    entries = in_order_of_time(files)
    # Coders are listed in the order of their files, under the first spelling of each name.
    for file in (file for file in files if not file.adjudicates):
        for written in dict.fromkeys(entry.sentence.coder for entry in entries if entry.file is file):
            name = spellings.setdefault(label_name(written), written)
            (named if name else unnamed).setdefault(name or file.name, empty())
    for file, article, number, sentence in entries:
        name = spellings.get(label_name(sentence.coder), "")
        coding = adjudicated if file.adjudicates else named[name] if name else unnamed[file.name]
        for head, column, labels in zip(heads, columns[file.name], coding, strict=True):
            if column in sentence.labels:
                row, given = labels[places[article.key][number]], _given(sentence, str(column), head)
                changed += bool((row == 1 - given).any())
                row[:] = given
    if not (named or unnamed):
        raise UserError(f"{files[0].name}: no coder has checked a sentence. Give the coders' files with --checked.")

    cautions = [f"One coder's files differ on {changed:,} labels, and the later ones are used."] if changed else []
    if len(unnamed) < 2:
        return Codings({**named, **unnamed}, adjudicated, cautions)
    if _differ(list(unnamed.values())).any():
        cautions.append(
            f"{len(unnamed)} checked files name no coder and differ, so each is taken for another coder's. If some are "
            "one person's, put the same name in their column coder."
        )
        return Codings({**named, **unnamed}, adjudicated, cautions)
    joined = [np.fmax.reduce(np.stack(labels)) for labels in zip(*unnamed.values(), strict=True)]
    return Codings({**named, " + ".join(unnamed): joined}, adjudicated, cautions)


def _differ(codings: Sequence[Coding]) -> np.ndarray:
    """Say for each row whether any two of the codings give it different labels."""
    stacks = map(np.stack, zip(*codings, strict=True))
    return np.asarray(np.any([(np.fmax.reduce(stack) > np.fmin.reduce(stack)).any(1) for stack in stacks], axis=0))


def _columns(file: CheckedFile, heads: Sequence[Head], source: str) -> list[str | None]:
    """Return the name that each of the archive's heads has in a file, or None for a head that it lacks."""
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
    """Compare two texts, allowing that a save in another encoding has garbled the letters outside ASCII."""
    if saved == text or ("??" in saved and saved.encode("ascii", "replace") == text.encode("ascii", "replace")):
        return True
    own, original = letters_of(saved), letters_of(text)
    latin = [re.sub("[^a-z0-9]", "", letters) for letters in (own, original)]
    return own == original or (latin[0] == latin[1] and 2 * len(latin[1]) > len(original))

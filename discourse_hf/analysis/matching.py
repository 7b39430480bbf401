"""This module matches the rows of checked samples to the archive's sentences, and refuses samples of other texts."""

import re
from collections.abc import Sequence

from ..models.digests import letters_of
from ..models.errors import UserError
from ..results.checked_labels import CheckedArticle, CheckedFile
from ..results.tagged import Tagged

# This maps each article's key, and then each sentence's number, to its row in the archive's excerpt.
Places = dict[str, dict[int, int]]
_SAME_SOURCE = "Give the tagged file that the sample was drawn from."


def places_in(tagged: Tagged) -> Places:
    """Index the rows of the archive's excerpt by article and sentence."""
    places: Places = {}
    keys = tagged.articles["key"].iloc[tagged.excerpt["article"]]
    for row, (key, number) in enumerate(zip(keys, tagged.excerpt["sentence"].tolist(), strict=True)):
        places.setdefault(key, {})[number] = row
    return places


def check_source(tagged: Tagged, files: Sequence[CheckedFile]) -> None:
    """Refuse a sample of other articles, of other texts, or of the same texts split into other sentences."""
    places, texts = places_in(tagged), tagged.excerpt["text"].tolist()
    for article in (article for file in files for article in file.articles):
        if article.key not in places:
            _check_spelling_of_id(article, tagged)
        _check_texts(article, {number: texts[row] for number, row in places.get(article.key, {}).items()}, tagged.name)


def _check_spelling_of_id(article: CheckedArticle, tagged: Tagged) -> None:
    """Refuse an id that is `7` in one file and `7.0` in the other.

    pandas writes whole numbers with a decimal point if their column has an empty cell.
    """
    other = article.id.removesuffix(".0") if article.id.endswith(".0") else f"{article.id}.0"
    if tagged.articles["id"].eq(other).any():
        place = next(iter(article.sentences.values())).place
        raise UserError(
            f"{place}: {tagged.name} has no article {article.id!r}, but it has {other!r}. Save the ids of both files "
            "as whole numbers, without a decimal point."
        )


def _check_texts(article: CheckedArticle, tagged: dict[int, str], source: str) -> None:
    """Refuse a checked article whose sentences are not those that `tagged` has under the same numbers."""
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

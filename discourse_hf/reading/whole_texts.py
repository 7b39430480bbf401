"""This module distinguishes a table of single sentences from a table of whole texts."""

from collections.abc import Sequence

from ..models.errors import UserError
from ..models.language_id import OPENING_CHARACTERS
from ..models.splitting import Splitter

_MIN_TEXTS = 20
_NEARLY_ALL = 0.9


def are_single_sentences(texts: Sequence[str], splitter: Splitter) -> bool:
    """Return whether nearly all of the texts that are not empty have one sentence."""
    filled = [text for text in texts if text.strip()]
    longer = 0
    for text in filled:
        longer += len(text) >= OPENING_CHARACTERS or len(list(splitter(text))) > 1
        if len(filled) - longer < _NEARLY_ALL * len(filled):
            return False
    return bool(filled)


def refuse_single_sentences(openings: Sequence[str], splitter: Splitter) -> None:
    """Refuse many articles of which nearly all have only one sentence, since a tagger would take each for a lead."""
    if sum(bool(opening.strip()) for opening in openings) >= _MIN_TEXTS and are_single_sentences(openings, splitter):
        raise UserError(
            "nearly all of the articles have only one sentence, and this head tells a sentence's role from its whole "
            "article. If the rows are the sentences of longer texts, name the column that says which text each "
            "belongs to with --id-column. If they are whole texts, give --whole-texts."
        )

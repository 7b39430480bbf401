"""This module reads a pair's optional context: its direction, and the sentences around its arguments."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import NamedTuple

from .collator import normalise
from .errors import UserError
from .rows import Row

SENTENCE_KEYS = ("arg1_sentence", "arg2_sentence")
CONTEXT_KEYS = ("direction", *SENTENCE_KEYS)
# As in DISRPT's `dir` column, the arrow points from the satellite to the nucleus. The model reads the arrow alone.
ARROWS = {"1>2": ">", "1<2": "<"}
_NO_DIRECTION = ("", "_")
# A shorter run of letters that an argument shares with its sentence may be chance.
_SHORTEST_MATCH = 4


class Context(NamedTuple):
    """The rest of the arguments' sentences, in the order of the text.

    If both arguments lie in one sentence, the words between them are in `after_first`.
    """

    before_first: str = ""
    after_first: str = ""
    before_second: str = ""
    after_second: str = ""
    in_two_sentences: bool = False


def arrow_of(row: Row) -> str:
    """Return the arrow for a pair's `direction`, which a corpus keeps under `metadata`, or "" if it has none."""
    metadata = row.get("metadata")
    direction = _text(row.get("direction")) or (
        _text(metadata.get("direction")) if isinstance(metadata, Mapping) else ""
    )
    if direction in _NO_DIRECTION:
        return ""
    if direction not in ARROWS:
        raise UserError(f"the direction of the pair {row.get('id', row)!r:.80} is {direction!r}. Write 1>2 or 1<2.")
    return ARROWS[direction]


def context_of(row: Row) -> Context:
    """Return the words around a pair's arguments, as far as the pair has their sentences."""
    first_sentence, second_sentence = (_text(row.get(key)) for key in SENTENCE_KEYS)
    first_start, first_end = locate(_text(row["arg1"]), first_sentence)
    is_same = first_sentence == second_sentence
    # The second argument of one sentence may repeat words of the first, so it is looked for after that.
    second_start, second_end = locate(_text(row["arg2"]), second_sentence, after=first_end if is_same else 0)
    # Two speakers may say the same short sentence.
    if is_same and not (first_sentence and (first_start, first_end) == (second_start, second_end)):
        return Context(
            before_first=first_sentence[: min(first_start, second_start)],
            after_first=first_sentence[first_end:second_start],
            after_second=second_sentence[max(first_end, second_end) :],
        )
    return Context(
        before_first=first_sentence[:first_start],
        after_first=first_sentence[first_end:],
        before_second=second_sentence[:second_start],
        after_second=second_sentence[second_end:],
        in_two_sentences=True,
    )


def locate(argument: str, sentence: str, *, after: int = 0) -> tuple[int, int]:
    """Return where an argument starts and ends in its sentence, if possible at or after a position.

    Spaces are ignored, since a corpus may have tokenised only one of the two. An argument with a gap, or with a word
    that is spelt otherwise, reaches from its first matching letters to its last. Where nothing matches, the whole
    sentence is returned, so that none of it counts as context.
    """
    places = [match.start() for match in re.finditer(r"\S", sentence)]
    letters, wanted = "".join(sentence.split()), "".join(argument.split())
    found, start = [], letters.find(wanted) if wanted else -1
    while start >= 0:
        found.append((places[start], places[start + len(wanted) - 1] + 1))
        start = letters.find(wanted, start + 1)
    if found:
        return min(found, key=lambda span: (not _is_whole_words(sentence, *span), span[0] < after))
    blocks = SequenceMatcher(None, letters, wanted, autojunk=False).get_matching_blocks()
    if not (matches := [block for block in blocks if block.size >= _SHORTEST_MATCH]):
        return 0, len(sentence)
    # The letters of the argument before its first match and after its last belong to it too.
    first = max(matches[0].a - matches[0].b, 0)
    last = min(matches[-1].a + len(wanted) - matches[-1].b, len(letters))
    return places[first], places[last - 1] + 1


def _is_whole_words(sentence: str, start: int, end: int) -> bool:
    return not (sentence[max(start - 1, 0) : start].isalnum() or sentence[end : end + 1].isalnum())


def _text(cell: object) -> str:
    return normalise(cell) if isinstance(cell, str) else ""

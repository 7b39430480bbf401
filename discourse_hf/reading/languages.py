"""This module identifies the languages of an archive or a corpus, and checks that a model may label it."""

import logging
import random
from collections import Counter
from collections.abc import Callable, Iterable

from ..models.errors import UserError
from ..models.language_id import ANY_LANGUAGE, OPENING_CHARACTERS, UNDETERMINED, language_of

logger = logging.getLogger(__name__)

_SAMPLE_SIZE = 1000
# A model counts as multilingual if its commonest language has less than this share of its training texts.
_MONOLINGUAL_SHARE = 0.8


class LanguageSample:
    """A seeded, uniform reservoir sample of the openings of any number of texts."""

    def __init__(self) -> None:
        self._total = 0
        self._sample: list[tuple[object, str]] = []
        self._random = random.Random(0)

    def add(self, identifier: object, opening: Callable[[int], str]) -> None:
        """Offer a text to the sample.

        `opening(n)` returns its first n characters, and is called only if it is drawn.
        """
        self._total += 1
        if self._total <= _SAMPLE_SIZE:
            self._sample.append((identifier, opening(OPENING_CHARACTERS)))
        elif (index := self._random.randrange(self._total)) < _SAMPLE_SIZE:
            self._sample[index] = (identifier, opening(OPENING_CHARACTERS))

    @property
    def openings(self) -> list[str]:
        """Return the opening of each sampled text."""
        return [opening for _, opening in self._sample]

    def check(self, language: str | None, unit: str) -> None:
        """Refuse the texts if most are not in the model's `language`, and warn if only some are not.

        A model that records no language is probably English, but that is too little reason to stop.
        """
        expected = language or "en"
        if expected == ANY_LANGUAGE:
            return
        foreign = [(name, found) for name, text in self._sample if (found := language_of(text, expected)) != expected]
        if not foreign:
            return
        counts = ", ".join(f"{code} {count}" for code, count in Counter(code for _, code in foreign).most_common(5))
        problem = (
            f"{len(foreign):,} of {len(self._sample):,} {'sampled ' if self._total > _SAMPLE_SIZE else ''}{unit}s are "
            f"not in the model's language, {'English' if expected == 'en' else expected} (found: {counts}; for example "
            f"{foreign[0][0]!r:.60}), and their labels would mean little."
        )
        other = "For news, take --model multilingual. " if unit == "article" else ""
        if language and 2 * len(foreign) > len(self._sample):
            raise UserError(f"{problem} {other}If this model does know them, give --language any.")
        marked = "The output gives each one's language. " if unit == "article" else ""
        logger.warning("%s %s%sIf this model does know them, give --language any.", problem, marked, other)


def main_language(texts: Iterable[str]) -> str | None:
    """Return the language of nearly all of the texts, or `any` if they are mixed.

    The result is None if the texts are too short to tell.
    """
    counts = Counter(map(language_of, texts))
    del counts[UNDETERMINED]
    if not counts:
        return None
    language, count = counts.most_common(1)[0]
    return language if count >= _MONOLINGUAL_SHARE * counts.total() else ANY_LANGUAGE

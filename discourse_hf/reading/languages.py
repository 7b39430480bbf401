"""Counts the articles that are not in the model's language."""

import logging
import random
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any

from ..models.suggestions import unknown_name

logger = logging.getLogger(__name__)

ANY_LANGUAGE = "any"
_SAMPLE_SIZE = 1000
_OPENING = 500
# A few words say too little about their language.
_FEWEST_BYTES = 30
_UNLIKELY, _LIKELY = 0.01, 0.3


class LanguageSample:
    """A seeded, even sample of the openings of any number of texts. `expected` is an ISO 639-1 code, or `any`."""

    def __init__(self, expected: str) -> None:
        self.expected = expected.lower()
        if self.expected not in ("en", ANY_LANGUAGE) and self.expected not in _identifier().labels:
            raise ValueError(unknown_name("language", expected, [*_identifier().labels, ANY_LANGUAGE]))
        self._total = 0
        self._sample: list[tuple[Any, str]] = []
        self._random = random.Random(0)

    def add(self, identifier: Any, opening: Callable[[int], str]) -> None:
        self._total += 1
        if self._total <= _SAMPLE_SIZE:
            self._sample.append((identifier, opening(_OPENING)))
        elif (index := self._random.randrange(self._total)) < _SAMPLE_SIZE:
            self._sample[index] = (identifier, opening(_OPENING))

    def warn(self, unit: str) -> None:
        if self.expected == ANY_LANGUAGE:
            return
        foreign = [(identifier, found) for identifier, text in self._sample if (found := self._other_language(text))]
        if foreign:
            counts = Counter(language for _, language in foreign).most_common(5)
            logger.warning(
                "%s of %s %s%s seem not to be in the model's language, %s (found: %s; for example %.60r). Their "
                "labels will mean little. For a model of another language, give its code with --language.",
                f"{len(foreign):,}",
                f"{len(self._sample):,}",
                "sampled " if self._total > _SAMPLE_SIZE else "",
                f"{unit}s",
                "English" if self.expected == "en" else self.expected,
                ", ".join(f"{language} {count}" for language, count in counts),
                foreign[0][0],
            )

    def _other_language(self, text: str) -> str | None:
        if len("".join(filter(str.isalpha, text)).encode()) < _FEWEST_BYTES:
            return None
        ranked = _identifier().rank(text.encode("utf-8", "replace").decode())
        language, probability = ranked[0]
        return language if probability > _LIKELY and dict(ranked)[self.expected] < _UNLIKELY else None


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # its model takes a second to load

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)

"""This module identifies the language of a text from its opening."""

from functools import cache
from typing import Protocol

from .errors import UserError
from .suggestions import unknown_name

# A model's `language` is an ISO 639 code, or this.
ANY_LANGUAGE = "any"
UNDETERMINED = "und"
OPENING_CHARACTERS = 500
# A few words say too little about their language.
_FEWEST_BYTES = 30
_UNLIKELY, _LIKELY = 0.01, 0.3


class _Identifier(Protocol):
    """The part of py3langid's identifier that is used. Importing its class here would make the package required."""

    labels: list[str]

    def rank(self, text: str) -> list[tuple[str, float]]:
        """Return each language with its probability, the likeliest first."""


def language_of(text: str, expected: str = ANY_LANGUAGE) -> str:
    """Return the `expected` language, unless the text is clearly in another.

    With none expected, English has the benefit of the doubt, and a text that is too short is `und`.
    """
    opening = text[:OPENING_CHARACTERS].encode("utf-8", "replace").decode()
    if len("".join(filter(str.isalpha, opening)).encode()) < _FEWEST_BYTES:
        return UNDETERMINED if expected == ANY_LANGUAGE else expected
    usual, ranked = "en" if expected == ANY_LANGUAGE else expected, _identifier().rank(opening)
    language, probability = ranked[0]
    return str(language) if probability > _LIKELY and dict(ranked).get(usual, 0) < _UNLIKELY else usual


def check_language(language: str) -> None:
    """Refuse a language code that the identifier does not know."""
    if language not in ("en", ANY_LANGUAGE) and language not in _identifier().labels:
        raise UserError(unknown_name("language", language, [*_identifier().labels, ANY_LANGUAGE]))


@cache
def _identifier() -> _Identifier:
    try:
        from py3langid.langid import MODEL_FILE, LanguageIdentifier  # its model takes a second to load
    except ImportError as error:
        raise ImportError("this model checks each text's language, which needs: pip install py3langid") from error
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)

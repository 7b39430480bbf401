"""This module describes what a run starts from, and chooses the encoder for a recipe that names none."""

from dataclasses import dataclass

from ..models.language_id import ANY_LANGUAGE
from .defaults import Size

ENGLISH_SMALL = "sentence-transformers/all-MiniLM-L6-v2"
ENGLISH_BASE = "FacebookAI/roberta-base"
MULTILINGUAL_SMALL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MULTILINGUAL_BASE = "FacebookAI/xlm-roberta-base"

# These are the languages that the small multilingual encoder's card lists. XLM-R was trained on a hundred.
_SMALL_ENCODERS_LANGUAGES = frozenset({
    "ar", "bg", "ca", "cs", "da", "de", "el", "en", "es", "et", "fa", "fi", "fr", "gl", "gu", "he", "hi", "hr",
    "hu", "hy", "id", "it", "ja", "ka", "ko", "ku", "lt", "lv", "mk", "mn", "mr", "ms", "my", "nb", "nl", "no",
    "pl", "pt", "ro", "ru", "sk", "sl", "sq", "sr", "sv", "th", "tr", "uk", "ur", "vi", "zh",
})  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Start:
    """A bare encoder or a trained model, by its name or its folder.

    Attributes:
        is_costly: Whether it is an encoder of base size or more, whose frozen layers can be cached.
        reason: Why the plan chose it. It is empty if the user did.
    """

    name: str
    is_trained: bool = False
    is_costly: bool = False
    reason: str = ""


def choose_start(language: str | None, size: Size) -> Start:
    """Choose a bare encoder that knows the language. A small corpus gets a small one, which trains in minutes.

    It is never a bundled model: on a new kind of text, a trained start scores below a bare encoder.
    """
    amount = "small" if size.is_small else "large"
    if language in ("en", None):
        name, text = ENGLISH_SMALL if size.is_small else ENGLISH_BASE, "English"
    else:
        fits_small = size.is_small and language in (*_SMALL_ENCODERS_LANGUAGES, ANY_LANGUAGE)
        name = MULTILINGUAL_SMALL if fits_small else MULTILINGUAL_BASE
        text = "in several languages" if language == ANY_LANGUAGE else f"in the language '{language}'"
    reason = f"the corpus is {amount} and its text is {text if language else 'too short to tell its language'}"
    return Start(name=name, is_costly=name in (ENGLISH_BASE, MULTILINGUAL_BASE), reason=reason)

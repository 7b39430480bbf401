"""This module splits a document into its sentences, in whichever form it is given.

A splitter takes a text and returns each sentence's `(start, end)` in it.
"""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from itertools import accumulate, pairwise

from .errors import UserError
from .full_stops import Vocabulary
from .language_id import UNDETERMINED, language_of
from .other_sentence_ends import UNSPLITTABLE, other_sentence_ends
from .sentence_ends import sentence_ends

logger = logging.getLogger(__name__)

Span = tuple[int, int]
Splitter = Callable[[str], Iterable[Span | str]]
_LINE = re.compile(r"[^\r\n\u2028\u2029\x85\f]+")
_BREAK = re.compile(r"\r\n|[\r\n\u2028\x85]")
_VISIBLE = re.compile(r"[^\s\ufeff\u200b]")
_WIDEST_WRAP = 200
# This matches a bullet, or the number of a list item, such as "-", "(a)", "3.", "12.3.", "W1:" or "IV.".
LIST_MARKER = re.compile(
    r"(?P<bullet>[•◦▪▫‣●○■□·])"
    r"|(?:[-*+–—]|\(?(?:\d{1,2}|[a-z]|[ivx]{2,4})\)|(?:\d{1,2}\.){1,4}|[A-Z]\d{1,2}[.:)]|[IVX]{2,5}\.)[^\S\n]"
)
HEADLINE_KEYS = ("headline", "title")
# Raise this with every change that can move a sentence's end. Runs that record no version used version 1.
RULES_VERSION = 2
_LIBRARIES = {"auto": ("nupunkt", "sentencex", "py3langid"), "english": ("nupunkt",)}


def split_lines(text: str) -> list[Span]:
    """Return the span of each line, for text with one sentence a line."""
    return [span for line in _LINE.finditer(text) if (span := trimmed(text, *line.span()))]


def split_paragraphs(text: str) -> Iterator[Span]:
    """Yield the span of each paragraph.

    A blank line ends a paragraph. So does one line break, unless it looks like the work of hard wrapping: the next word
    would hardly have fitted on the line, or it starts in lower case. Each item of a list is a paragraph.
    """
    lines = split_lines(text)
    if not lines:
        return
    # A line without a space, such as a long address, says nothing about the wrapping width.
    width = max((end - start for start, end in lines if " " in text[start:end]), default=0)
    first = lines[0][0]
    markers = [*(LIST_MARKER.match(text, *line) for line in lines), None]
    for index, ((start, end), (next_start, next_end)) in enumerate(pairwise(lines), 1):
        gap, next_word = text[end:next_start], text[next_start:next_end].split(maxsplit=1)[0]
        blank = len(_BREAK.findall(gap)) != 1
        had_room = width > _WIDEST_WRAP or end - start + len(next_word) < 0.75 * width
        # Wrapping can also put a dash or a number first on a line, but hardly in these places.
        is_item = (marker := markers[index]) and (
            marker["bullet"] or text[end - 1] in ":.!?" or markers[index + 1] or LIST_MARKER.match(text, first)
        )
        if blank or is_item or (had_room and not next_word[0].islower()):
            yield first, end
            first = next_start
    yield first, lines[-1][1]


def split_sentences(text: str) -> list[Span]:
    """Return the spans of an English text's sentences. The stops of Chinese, Hindi and Arabic end a sentence too."""
    try:
        import nupunkt
    except ImportError as error:
        raise ImportError("splitting raw text needs nupunkt: pip install nupunkt, or pass ready sentences.") from error
    vocabulary = Vocabulary(text)
    return _within_paragraphs(text, lambda paragraph: sentence_ends(paragraph, nupunkt.sentence_spans, vocabulary))


def split_by_language(text: str) -> list[Span]:
    """Return the spans of a text's sentences, by the rules of its own language."""
    if (language := language_of(text)) in ("en", UNDETERMINED):
        return split_sentences(text)
    if language in UNSPLITTABLE:
        _warn_unsplittable(UNSPLITTABLE[language])
        return list(split_paragraphs(text))
    vocabulary = Vocabulary(text)
    return _within_paragraphs(text, lambda paragraph: other_sentence_ends(paragraph, language, vocabulary))


@cache
def _warn_unsplittable(language: str) -> None:
    logger.warning(
        "%s text cannot be split into sentences, because no mark ends them, so each paragraph counts as one sentence. "
        "Give ready sentences, put each on a line and use --splitter lines, or name a splitter for %s as "
        "--splitter module:function.",
        language,
        language,
    )


def _within_paragraphs(text: str, ends: Callable[[str], Iterable[int]]) -> list[Span]:
    """Return the spans of the sentences, given a function that finds their ends in one paragraph."""
    return [
        span
        for start, end in split_paragraphs(text)
        for left, right in pairwise([0, *ends(re.sub(r"\s", " ", text[start:end]))])
        if (span := trimmed(text, start + left, start + right))
    ]


def trimmed(text: str, start: int, end: int) -> Span | None:
    """Return the span without the white space around it, or None if nothing is left."""
    if not (first := _VISIBLE.search(text, start, end)):
        return None
    while not _VISIBLE.match(text, end - 1):
        end -= 1
    return first.start(), end


SPLITTERS: dict[str, Splitter] = {"auto": split_by_language, "english": split_sentences, "lines": split_lines}


def splitter_version(name: str) -> str:
    """Return what decides the sentences of a built-in splitter: the version of our rules and of its libraries.

    Results refer to sentences by their numbers, so one file must never mix two versions. The result is empty for
    `lines`, which has no rules, and for a user's own splitter, whose rules we cannot know.
    """
    if name not in _LIBRARIES:
        return ""
    return ", ".join([f"rules {RULES_VERSION}", *(f"{library} {version(library)}" for library in _LIBRARIES[name])])


def find_sentences(text: str, parts: Iterable[Span | str]) -> list[Span]:
    """Turn a splitter's answer, spans or strings, into checked spans that cover all of the text."""
    spans, position = [], 0
    for number, part in enumerate(parts, 1):
        if isinstance(part, str):
            start = text.find(part.strip(), position)
            end = start + len(part.strip())
        else:
            start, end = part
        if not position <= start <= end <= len(text):
            raise UserError(
                f"the splitter's sentence {number}, {part!r:.60}, is not in the text after the one before it."
            )
        _refuse_gap(text, position, start)
        if span := trimmed(text, start, end):
            spans.append(span)
        position = end
    _refuse_gap(text, position, len(text))
    return spans


def _refuse_gap(text: str, start: int, end: int) -> None:
    if gap := trimmed(text, start, end):
        raise UserError(f"the splitter left out {text[gap[0] : gap[1]]!r:.60}. It may drop only white space.")


@dataclass(frozen=True)
class Article:
    """A document's headline and sentences, with each sentence's span in its text."""

    headline: str
    sentences: list[str]
    spans: list[Span]

    @classmethod
    def from_text(cls, text: str, splitter: Splitter, *, headline: str = "", start: int = 0) -> "Article":
        """Split `text[start:]`; the spans count from the beginning of `text`."""
        body = text[start:]
        spans = [(start + left, start + right) for left, right in find_sentences(body, splitter(body))]
        return cls(headline, [text[left:right] for left, right in spans], spans)

    @classmethod
    def from_sentences(cls, sentences: Sequence[str], *, headline: str = "", text: str | None = None) -> "Article":
        """Return an article of ready sentences. The spans index `text`, or without one `" ".join(sentences)`."""
        if not all(isinstance(sentence, str) for sentence in sentences):
            raise UserError("every entry of 'sentences' must be a string.")
        if text is None:
            starts = accumulate((len(sentence) + 1 for sentence in sentences), initial=0)
            return cls(headline, list(sentences), [(at, at + len(s)) for s, at in zip(sentences, starts, strict=False)])
        spans = [(0, 0)]
        for sentence in sentences:
            if (start := text.find(sentence, spans[-1][1])) < 0:
                raise UserError(f"sentence {len(spans)}, {sentence!r:.60}, is not in 'text'. Give only one of the two.")
            spans.append((start, start + len(sentence)))
        return cls(headline, list(sentences), spans[1:])


def _is_missing(value: object) -> bool:
    """Return whether a cell is empty. pandas writes a missing value as NaN or as its own NA."""
    return value is None or (isinstance(value, float) and value != value) or type(value).__name__ == "NAType"


def lacks_text(document: object) -> bool:
    """Return whether a document's text is a missing value, such as None or NaN.

    A mapping with neither `text` nor `sentences` gives False, since it is malformed and not merely empty.
    """
    cells = (
        [document.get(key) for key in ("text", "sentences") if key in document]
        if isinstance(document, Mapping)
        else [document]
    )
    return bool(cells) and all(map(_is_missing, cells))


def as_article(document: object, splitter: Splitter) -> Article:
    """Return a document as an article.

    It may be raw text, a list of sentences, or a mapping with `text` or `sentences` and perhaps `headline` or `title`.
    """
    if isinstance(document, Article):
        return document
    if isinstance(document, str):
        document = {"text": document}
    elif isinstance(document, list | tuple):
        document = {"sentences": document}
    if isinstance(document, Mapping):
        text, sentences = document.get("text"), document.get("sentences")
        headline = next((str(document[key]) for key in HEADLINE_KEYS if not _is_missing(document.get(key))), "")
        # pandas gives lists as arrays.
        sentences = getattr(sentences, "tolist", lambda: sentences)()
        if isinstance(sentences, list | tuple):
            return Article.from_sentences(sentences, headline=headline, text=text if isinstance(text, str) else None)
        if isinstance(text, str):
            return Article.from_text(text, splitter, headline=headline)
    raise UserError(
        "a document is a string, or a mapping with 'text' (a string) or 'sentences' (a list of strings) and "
        f"optionally 'headline'; got {document!r:.80}."
    )

"""This module finds where the sentences of one paragraph end, in languages other than English.

sentencex knows the abbreviations of many languages, and we ask it about single words. It does not get whole
paragraphs, because it never ends a sentence inside a quotation, a bracket or an item such as `a)`.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from .full_stops import (
    NON_LATIN_MARKS,
    NON_LATIN_STOPS,
    OPENERS,
    FullStop,
    Vocabulary,
    is_dotted,
    keep_item_numbers,
    lacks_vowel,
    starts_in_lower_case,
)

# These scripts mark the end of a sentence with a space, or not at all.
UNSPLITTABLE = {"th": "Thai", "lo": "Lao"}
# A paragraph that has one of these, or a full-width stop, uses the plain full stop mostly for abbreviations.
_NATIVE_STOPS = f"{NON_LATIN_STOPS}．"
# None of these marks an abbreviation. The last ones are those of Burmese, Ethiopic, Armenian, Khmer and Tibetan.
_CERTAIN_STOPS = f"{_NATIVE_STOPS}{NON_LATIN_MARKS}။።፧։។៕།"
# A quotation mark that opens in one language closes in another, so most count only before a space.
_CLOSERS = r"""(?:["'“‘«»‹›]++(?![\w¿¡])| [»›”“](?![\w¿¡(\[.…])|[”’」』）》】)\]])*+"""
_STOP = re.compile(rf"([.?!…{_CERTAIN_STOPS}]++|[;:]){_CLOSERS}")
_UNSPACED_SCRIPT = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
# No sentence begins with one of these. The last two attach a Japanese quotation to its verb.
_CONTINUATIONS = ".,;:，、،とっ"
_HANGUL = re.compile(r"[\uac00-\ud7af]")
_NOT_SPACE = re.compile("[^ ]")
# These end a sentence in one language only: the Greek question mark, and the Armenian stop as it is often typed.
_LOCAL_STOPS = {";": ("el", "grc"), ":": ("hy",)}
# These write an ordinal as "3.", and often capitalise the word after it.
_CAPITAL_AFTER_ORDINAL = ("de", "lb", "tr", "crh", "hu", "da")
_CAPITAL_NOUNS = ("de", "lb")
# sentencex lacks these common abbreviations, and neither their shape nor their neighbours give them away.
_UNLISTED = frozenset(["MM", "Mme", "Mmes", "Mlle", "Mlles", "डॉ", "डा", "प्रो", "रु", "पं", "ডা", "মো", "פרופ"])
_LONGEST_TITLE = 3
_LONGEST_ABBREVIATION = 5


def other_sentence_ends(paragraph: str, language: str, vocabulary: Vocabulary) -> Iterator[int]:
    """Yield the offset at which each sentence ends. `paragraph` has only plain spaces."""
    has_native_stops = any(stop in paragraph for stop in _NATIVE_STOPS)
    ends = [len(paragraph)]
    for found in _STOP.finditer(paragraph):
        marks, start, end = found[1], found.start(), found.end()
        next_start = visible.start() if (visible := _NOT_SPACE.search(paragraph, end)) else len(paragraph)
        following = paragraph[next_start : next_start + 1]
        is_foreign_mark = marks in _LOCAL_STOPS and language not in _LOCAL_STOPS[marks]
        if is_foreign_mark or not following or following in _CONTINUATIONS:
            continue
        if marks[-1] in _CERTAIN_STOPS:
            is_end = not (marks == "．" and following.isdecimal())
        elif next_start == end:
            is_end = bool(_UNSPACED_SCRIPT.match(paragraph, max(start - 1, 0)) and _UNSPACED_SCRIPT.match(following))
        else:
            stop = FullStop.at(paragraph, start, end, next_start)
            if marks != ".":
                is_end = _other_mark_ends(stop, marks)
            elif has_native_stops and len(stop.word) <= _LONGEST_ABBREVIATION:
                is_end = False
            else:
                is_end = _full_stop_ends(stop, language, vocabulary)
        if is_end:
            ends.append(end)
    return keep_item_numbers(paragraph, ends)


def _other_mark_ends(stop: FullStop, marks: str) -> bool:
    """Return whether a question mark, an exclamation mark or an ellipsis ends its sentence."""
    opening = stop.following.lstrip(OPENERS + "-–—") or stop.second.lstrip(OPENERS)
    if starts_in_lower_case(opening):
        return False
    # French judgments hide a name as "M. X...".
    return not (marks[0] in ".…" and len(stop.word) <= 1)


def _full_stop_ends(stop: FullStop, language: str, vocabulary: Vocabulary) -> bool:
    """Return whether a full stop with a space after it ends its sentence."""
    word = stop.word
    if stop.following.startswith((")", "]")):
        return False
    if starts_in_lower_case(stop.next_word) and not stop.following.endswith(")"):  # but "a)" opens a point
        return False
    if stop.is_closed or not word or {"¿", "¡"} & set(stop.following[:2]):
        return True
    if word[-1].isdecimal() or re.fullmatch("[IVX]{2,}", word):
        return _number_ends(stop, language, vocabulary)
    if not _is_abbreviation(stop, language, vocabulary):
        return True
    is_unit = stop.follows_number and len(word) == 2 and word.islower() and lacks_vowel(word)
    if is_unit and language not in _CAPITAL_NOUNS and stop.next_word.istitle() and not stop.next_is_abbreviated:
        return True
    return vocabulary.begins_sentence(stop)


def _number_ends(stop: FullStop, language: str, vocabulary: Vocabulary) -> bool:
    """Return whether the stop after a number ends a sentence, and is not part of an ordinal or a date."""
    if len(stop.word) > 3 and not stop.word.isalpha():
        return True
    if stop.following[0].isdecimal():
        return False
    if language in _CAPITAL_AFTER_ORDINAL or stop.word.isalpha():
        return vocabulary.begins_sentence(stop)
    return True


def _is_abbreviation(stop: FullStop, language: str, vocabulary: Vocabulary) -> bool:
    """Return whether the word before the stop is an abbreviation, by its shape, its neighbours or sentencex."""
    word = stop.word
    if word in _UNLISTED or is_dotted(word):
        return True
    if len(word) == 1:
        return word.isalpha() and not (_HANGUL.match(word) or _UNSPACED_SCRIPT.match(word) or "°" in stop.token)
    if word[0].isalpha() and word.lower() == word.upper():  # a script without capitals
        return _is_listed(word, language)
    if not word.isalpha():
        return False
    precedes_abbreviation = stop.next_is_abbreviated and len(stop.next_word) <= _LONGEST_TITLE
    if word[-1].isupper():  # an acronym, unless it is half of "EE. UU."
        return len(word) == 2 and precedes_abbreviation and stop.next_word.isupper()
    if stop.precedes_label and _is_listed(word, language):
        return True
    if vocabulary.is_whole_word(word):
        return False
    if lacks_vowel(word) or vocabulary.is_abbreviation(word) or _is_listed(word, language):
        return True
    if len(word) > _LONGEST_ABBREVIATION:
        return False
    if not (word.islower() or word.istitle()):  # as in "iSv" and "BGBl"
        return len(word) < _LONGEST_ABBREVIATION
    if stop.precedes_label:
        opens_paragraph = stop.precedes_point or vocabulary.is_capitalised(stop.second)
        return not opens_paragraph or (word.istitle() and len(word) <= _LONGEST_TITLE)
    # A name alone is hardly a sentence, as in "an die Fa. Müller."
    precedes_name = stop.next_is_abbreviated and len(stop.next_word) > _LONGEST_ABBREVIATION
    if precedes_name and len(word) <= _LONGEST_TITLE:
        return True
    # The word may be a title, as in "Doç. Dr. Selin" and "Av. Mehmet".
    is_title = len(word) <= _LONGEST_TITLE and language not in _CAPITAL_NOUNS and stop.following[0].isalpha()
    return word.istitle() and (precedes_abbreviation or is_title)


@lru_cache(maxsize=2**16)
def _is_listed(word: str, language: str) -> bool:
    """Return whether sentencex knows the word as an abbreviation.

    sentencex does not expose its lists, so this tests whether it splits a sample sentence after the word.
    """
    try:
        import sentencex
    except ImportError as error:
        raise ImportError("splitting other languages than English needs: pip install sentencex") from error
    return len(sentencex.segment(language, f"Xxxx xxxx {word}. Yyyy yyyy.")) == 1

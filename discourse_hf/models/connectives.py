"""This module holds the lexicon of connectives: which phrases may be one, how often each was, and in which senses.

The lexicon only proposes candidates and gives their prior odds. The model decides, and it may also accept a single
word that the lexicon lacks.
"""

import math
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

from .errors import UserError
from .task import Task

# This stands between the two parts of a connective such as "if ... then".
GAP = " ... "
_LONGEST_GAP = 60
# These are the log-odds that a word outside the lexicon is a connective.
_UNLISTED_ODDS = -7.0
# A common connective starts as if it had been seen this often, so that a small corpus need not contain it.
_STARTING_COUNT = 2
_COMMON = {
    "comparison.concession.arg1-as-denier": "although, though, even though, even if, even when, despite, in spite of",
    "comparison.concession.arg2-as-denier": "however, nevertheless, nonetheless, yet, even so, regardless",
    "comparison.contrast": "but, whereas, by contrast, in contrast, by comparison, in comparison, conversely, "
    "on the contrary, on the other hand",
    "comparison.similarity": "similarly, likewise, as if, as though",
    "contingency.cause.reason": "because, since, now that, insofar as, inasmuch as, given that",
    "contingency.cause.result": "so, thus, therefore, hence, consequently, accordingly, as a result, as a consequence, "
    "in consequence, for this reason, for that reason, thereby",
    "contingency.condition.arg2-as-cond": "if, if ... then, as long as, so long as, provided that, in case, whenever",
    "contingency.negative-condition.arg2-as-negcond": "unless, lest",
    "contingency.purpose.arg2-as-goal": "so that, in order, so as",
    "expansion.conjunction": "and, also, moreover, furthermore, in addition, additionally, besides, nor, "
    "not only ... but, not only ... but also, neither ... nor",
    "expansion.disjunction": "or, alternatively, either ... or",
    "expansion.equivalence": "in other words",
    "expansion.exception.arg2-as-except": "except",
    "expansion.instantiation.arg2-as-instance": "for example, for instance",
    "expansion.level-of-detail.arg1-as-detail": "in short, in sum, in summary",
    "expansion.level-of-detail.arg2-as-detail": "specifically, in particular, in fact, indeed",
    "expansion.substitution.arg1-as-subst": "instead of, rather than",
    "expansion.substitution.arg2-as-subst": "instead",
    "temporal.asynchronous.precedence": "then, before, until, later, afterward, afterwards, subsequently, thereafter, "
    "in turn",
    "temporal.asynchronous.succession": "after, once, as soon as, previously",
    "temporal.synchronous": "when, while, meanwhile, meantime, in the meantime, at the same time, simultaneously",
}


class Entry(TypedDict):
    """A phrase's counts: how often it occurred, how often it was a connective, and how often it had each sense."""

    occurrences: int
    as_connective: int
    senses: dict[str, int]


class ParserTask(Task, total=False):
    """A parser's task. The keys of `lexicon` are phrases in lower case, with a space between their words."""

    lexicon: dict[str, Entry]


class Place(NamedTuple):
    """The words of a connective: one range of indices, and a second that is empty unless the connective has a gap."""

    start: int
    stop: int
    second_start: int
    second_stop: int

    @classmethod
    def unbroken(cls, start: int, stop: int) -> "Place":
        """Return the place of a connective without a gap."""
        return cls(start, stop, stop, stop)

    @property
    def runs(self) -> list[range]:
        return [run for run in (range(self.start, self.stop), range(self.second_start, self.second_stop)) if run]

    @property
    def indices(self) -> set[int]:
        return {index for run in self.runs for index in run}


def starting_lexicon() -> dict[str, Entry]:
    """Return the common connectives of English, each with its usual sense."""
    return {
        phrase: Entry(occurrences=_STARTING_COUNT, as_connective=_STARTING_COUNT, senses={sense: _STARTING_COUNT})
        for sense, phrases in _COMMON.items()
        for phrase in phrases.split(", ")
    }


def check_lexicon(lexicon: object, task_name: str) -> None:
    """Refuse a lexicon whose entries are not counts."""
    # Nothing is known yet about the types in it, and any mistake in them is caught below.
    entries: Mapping[Any, Any] = lexicon if isinstance(lexicon, Mapping) else {str(lexicon): None}
    for phrase, entry in entries.items():
        try:
            counts = [entry["occurrences"] - entry["as_connective"], entry["as_connective"], *entry["senses"].values()]
            is_valid = min(counts) >= 0 and phrase.count(GAP) <= 1 and all(map(str.split, phrase.split(GAP)))
        except (AttributeError, KeyError, TypeError):
            is_valid = False
        if not is_valid:
            raise UserError(
                f"the lexicon of the task {task_name!r} has a faulty entry at {phrase!r:.60}. An entry looks like "
                "'even if': {'occurrences': 17, 'as_connective': 15, 'senses': {'comparison.contrast': 15}}."
            )


def word_key(form: str) -> int:
    """Return the number that stands for a word in a tensor, whatever its case."""
    return zlib.crc32(form.lower().encode("utf-8", "replace"))


def _phrase_keys(phrase: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
    first, _, second = phrase.partition(GAP)
    return tuple(map(word_key, first.split())), tuple(map(word_key, second.split()))


class Lexicon:
    """A lexicon that finds its phrases among a text's words, and gives their priors."""

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self.entries = entries
        self._phrases = {_phrase_keys(phrase): phrase for phrase in sorted(entries)}
        self._by_first_word: dict[int, list[tuple[tuple[int, ...], tuple[int, ...]]]] = defaultdict(list)
        for first, second in self._phrases:
            self._by_first_word[first[0]].append((first, second))

    def matches(self, keys: Sequence[int], sentences: Sequence[int]) -> Iterator[tuple[Place, str]]:
        """Yield every place where a phrase stands within one sentence. Places may overlap."""

        def stands_at(part: tuple[int, ...], start: int, sentence: int) -> bool:
            stop = start + len(part)
            return tuple(keys[start:stop]) == part and sentences[stop - 1] == sentence

        for start, key in enumerate(keys):
            for first, second in self._by_first_word.get(key, ()):
                if not stands_at(first, start, sentences[start]):
                    continue
                stop, phrase = start + len(first), self._phrases[first, second]
                if not second:
                    yield Place.unbroken(start, stop), phrase
                    continue
                for later in range(stop + 1, min(stop + _LONGEST_GAP, len(keys))):
                    if keys[later] == second[0] and stands_at(second, later, sentences[start]):
                        yield Place(start, stop, later, later + len(second)), phrase

    def candidates(
        self, keys: Sequence[int], sentences: Sequence[int], is_lexical: Sequence[int]
    ) -> tuple[list[Place], list[list[float]]]:
        """Return the places that may be connectives, and four features of each.

        The features are its prior log-odds, whether it has a gap, whether it lies within a longer candidate, and the
        highest log-odds of such a candidate: "if" is seldom a connective of its own inside "even if".
        """
        listed = {place: self.log_odds(phrase) for place, phrase in self.matches(keys, sentences)}
        at_word = defaultdict(list)
        for place in listed:
            for index in place.indices:
                at_word[index].append(place)
        unlisted = {Place.unbroken(at, at + 1): _UNLISTED_ODDS for at, lexical in enumerate(is_lexical) if lexical}
        odds, features = unlisted | listed, []
        for place, own in odds.items():
            longer = [listed[other] for other in at_word.get(place.start, ()) if place.indices < other.indices]
            features.append([own, float(place.second_stop > place.stop), float(bool(longer)), max(longer, default=0)])
        return list(odds), features

    def log_odds(self, phrase: str) -> float:
        """Return the smoothed log-odds that an occurrence of a phrase is a connective."""
        entry = self.entries[phrase]
        return math.log((entry["as_connective"] + 0.5) / (entry["occurrences"] - entry["as_connective"] + 0.5))

    def sense_prior(self, place: Place, keys: Sequence[int], senses: Sequence[str]) -> list[float]:
        """Return the smoothed log-probability of each sense for the phrase at a place, known or not."""
        parts = tuple(keys[place.start : place.stop]), tuple(keys[place.second_start : place.second_stop])
        counts = self.entries[self._phrases[parts]]["senses"] if parts in self._phrases else {}
        weights = [counts.get(sense, 0) + 1 / len(senses) for sense in senses]
        total = sum(weights)
        return [math.log(weight / total) for weight in weights]

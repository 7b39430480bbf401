"""This module finds a text's words as the parser numbers them, and converts between words and character offsets."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from .splitting import Article, Span

_LETTERS = r"(?:[^\W_][\u0300-\u036f\u00ad]*)+"
_WORD = re.compile(rf"{_LETTERS}(?:['’]{_LETTERS})*|[^\s\ufeff\u200b]")
_PLAIN = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "\u00ad": None})
_OPENING = frozenset("\"'([{$£€#@")


@dataclass(frozen=True)
class Words:
    """A text's words, among which each punctuation mark counts as one.

    Attributes:
        forms: Each word, with straight quotation marks in place of curly ones.
        spans: Each word's character offsets in the text.
        sentences: The index of each word's sentence.
    """

    forms: list[str]
    spans: list[Span]
    sentences: list[int]

    @classmethod
    def of(cls, article: Article) -> "Words":
        """Find the words in an article's sentences."""
        words = cls([], [], [])
        for number, (sentence, (start, _)) in enumerate(zip(article.sentences, article.spans, strict=True)):
            for match in _WORD.finditer(sentence):
                words.forms.append(match[0].translate(_PLAIN))
                words.spans.append((start + match.start(), start + match.end()))
                words.sentences.append(number)
        return words

    @classmethod
    def of_unsplit(cls, text: str) -> "Words":
        """Find the words of a text whose sentences do not matter."""
        return cls.of(Article("", [text], [(0, len(text))]))

    def __len__(self) -> int:
        return len(self.forms)

    @cached_property
    def is_lexical(self) -> list[bool]:
        """A flag for each word, which is true if the word starts with a letter or a digit."""
        return [form[:1].isalnum() for form in self.forms]

    @cached_property
    def _starts(self) -> list[int]:
        return [start for start, _ in self.spans]

    @cached_property
    def _ends(self) -> list[int]:
        return [end for _, end in self.spans]

    def follows_space(self, index: int) -> bool:
        """Tell whether white space, or the start of the text, stands before a word."""
        return index == 0 or self.spans[index - 1][1] < self.spans[index][0]

    def covered(self, spans: Iterable[Sequence[int]]) -> list[int]:
        """Return the indices of the words that any of these character spans touches, in order."""
        ranges = (range(bisect_right(self._ends, start), bisect_left(self._starts, end)) for start, end in spans)
        return sorted({index for indices in ranges for index in indices})

    def lexical(self, spans: Iterable[Sequence[int]]) -> list[int]:
        """Return the words that these character spans touch, without the punctuation."""
        return [index for index in self.covered(spans) if self.is_lexical[index]]

    def offsets(self, runs: Iterable[range]) -> list[list[int]]:
        """Return the character span of each run of words."""
        return [[self.spans[run[0]][0], self.spans[run[-1]][1]] for run in runs]

    def with_punctuation(self, run: range, taken: set[int]) -> range:
        """Extend a run of words over the opening marks that touch its start, and all marks that touch its end."""

        def is_free_mark(index: int) -> bool:
            return 0 <= index < len(self) and not self.is_lexical[index] and index not in taken

        start, stop = run.start, run.stop
        while is_free_mark(start - 1) and self.forms[start - 1] in _OPENING and not self.follows_space(start):
            start -= 1
        while is_free_mark(stop) and not self.follows_space(stop):
            stop += 1
        return range(start, stop)


def text_of(article: Article) -> str:
    """Rebuild an article's text by putting each sentence at its offset, with spaces between the sentences."""
    ends = [0, *(end for _, end in article.spans)]
    placed = zip(article.sentences, article.spans, ends, strict=False)
    return "".join(" " * (start - before) + sentence for sentence, (start, _), before in placed)


def runs_of(indices: Iterable[int]) -> list[range]:
    """Group ascending indices into runs without gaps."""
    groups = ([index for _, index in group] for _, group in groupby(enumerate(indices), lambda at: at[1] - at[0]))
    return [range(group[0], group[-1] + 1) for group in groups]

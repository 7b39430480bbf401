"""This module finds copies of a text: the same letters, a large part of the text, or a lightly edited reprint.

A text is known by a digest of all its letters, and by fingerprints of a sample of its stretches. The sample is chosen
by winnowing (Schleimer, Wilkerson and Aiken 2003), so the fingerprints of a part are always among those of the whole.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .digests import letters_of
from .rows import Row, as_pair, is_document

# Stored records depend on these three values, so they must not change.
_STRETCH_LETTERS = 16
_WINNOWING_WINDOW = 8
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

_LETTERS_PER_FINGERPRINT = (_WINNOWING_WINDOW + 1) / 2
# Two texts may share a notice of this size and still have nothing to do with each other.
_NOTICE = 400 / _LETTERS_PER_FINGERPRINT
_STOCK_SENTENCE = 50 / _LETTERS_PER_FINGERPRINT
# A stretch that more texts than this have is boilerplate, however long it is.
_MOST_HOLDERS = 4
_SMALLEST_PART = 1 / 4
_SHARE_IN_A_REPRINT = 2 / 3
# Winnowing can miss a difference in a text's first or last few letters.
_END_FINGERPRINTS = 2
# Only this many texts with the same stretch are compared. A notice in every text would otherwise take quadratic time.
_COMPARED_HOLDERS = 50

_NO_FINGERPRINTS = np.zeros(0, np.uint32)


@dataclass(frozen=True, eq=False)
class Sketch:
    """A text's digest and its sorted fingerprints. Without fingerprints, only the very same letters are a copy."""

    digest: str
    fingerprints: np.ndarray

    @classmethod
    def of(cls, row: Row) -> "Sketch":
        """Sketch a document's `sentences`, or a pair's `arg1` and `arg2`.

        A headline is left out, since a reprint often has another. A pair gets no fingerprints, because different
        relations share an argument, or lie one inside the other.
        """
        text = "".join(row["sentences"]) if is_document(row) else as_pair(row)["arg1"] + as_pair(row)["arg2"]
        # A text of emoticons or punctuation alone has no letters to be known by.
        letters = letters_of(text) or "".join(text.split())
        digest = hashlib.blake2b(letters.encode("utf-8", "replace"), digest_size=8).hexdigest()
        return cls(digest, fingerprints_of(letters) if is_document(row) else _NO_FINGERPRINTS)


def fingerprints_of(letters: str) -> np.ndarray:
    """Hash every stretch of the letters, and return the lowest hash of each window of neighbouring stretches."""
    codes = np.frombuffer(letters.encode("utf-32-le", "replace"), "<u4").astype(np.uint64)
    stretches = len(codes) - _STRETCH_LETTERS + 1
    if stretches < _WINNOWING_WINDOW:
        return _NO_FINGERPRINTS
    hashes = np.zeros(stretches, np.uint64)
    for offset in range(_STRETCH_LETTERS):
        hashes = (hashes + codes[offset : offset + stretches]) * _MULTIPLIER
    lowest = sliding_window_view(hashes, _WINNOWING_WINDOW).min(axis=1)
    # The top bits of a minimum are mostly zeros, and the bottom bits of a product are poorly mixed.
    return np.unique((lowest >> np.uint64(24)).astype(np.uint32))


class CopyIndex:
    """An index of texts, which finds those that are copies of a given text.

    Two texts are copies in any of three cases:

    - They have the same letters.
    - One is wholly a part of the other, is at least a quarter of it, and is more than a stock sentence.
    - Apart from boilerplate and from as much as a notice may fill, two thirds of the shorter are in the longer.
    """

    def __init__(self, sketches: Iterable[Sketch]) -> None:
        self.sketches = list({sketch.digest: sketch for sketch in sketches}.values())
        self._numbers = {sketch.digest: number for number, sketch in enumerate(self.sketches)}
        sizes = [len(sketch.fingerprints) for sketch in self.sketches]
        fingerprints = np.concatenate([_NO_FINGERPRINTS, *(sketch.fingerprints for sketch in self.sketches)])
        order = np.argsort(fingerprints, kind="stable")
        self._fingerprints = fingerprints[order]
        self._holders = np.repeat(np.arange(len(sizes)), sizes)[order]
        self._sizes = np.array(sizes, dtype=int)
        _, counts = self._look_up(self._fingerprints)
        self._distinctive_sizes = np.bincount(self._holders[counts <= _MOST_HOLDERS], minlength=len(sizes))

    def copies_of(self, sketch: Sketch) -> set[int]:
        """Return the positions in `sketches` of the texts that are copies of this one."""
        found = {self._numbers[sketch.digest]} if sketch.digest in self._numbers else set()
        starts, counts = self._look_up(sketch.fingerprints)
        if not counts.any():
            return found
        compared = np.minimum(counts, _COMPARED_HOLDERS)
        places = np.repeat(starts - (compared.cumsum() - compared), compared) + np.arange(compared.sum())
        holders, holder_of_match, shared = np.unique(self._holders[places], return_inverse=True, return_counts=True)
        is_distinctive = counts <= _MOST_HOLDERS
        distinctive = np.bincount(holder_of_match, weights=np.repeat(is_distinctive, compared))

        shorter = np.minimum(self._sizes[holders], len(sketch.fingerprints))
        longer = np.maximum(self._sizes[holders], len(sketch.fingerprints))
        is_part = (shared == shorter) & (shorter >= _SMALLEST_PART * longer) & (longer - shorter > _END_FINGERPRINTS)
        is_part &= (distinctive >= _STOCK_SENTENCE) | (shorter > _NOTICE)

        beyond_notice = np.minimum(self._distinctive_sizes[holders], is_distinctive.sum()) - _NOTICE
        is_reprint = (beyond_notice > 0) & (distinctive - _NOTICE >= _SHARE_IN_A_REPRINT * beyond_notice)
        return found | set(holders[is_part | is_reprint].tolist())

    def _look_up(self, fingerprints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return where the texts with each fingerprint start in `_holders`, and how many they are."""
        starts = np.searchsorted(self._fingerprints, fingerprints, side="left")
        return starts, np.searchsorted(self._fingerprints, fingerprints, side="right") - starts


def copies_among(rows: Iterable[Row], originals: Iterable[Row]) -> list[bool]:
    """Say for each row whether it is a copy of one of `originals`."""
    index = CopyIndex(map(Sketch.of, originals))
    return [bool(index.copies_of(Sketch.of(row))) for row in rows]


def join_copies(rows: Iterable[Row], groups: Sequence[str]) -> list[str]:
    """Merge the groups of rows that are copies, and return each row's group. The earlier group keeps its name."""
    sketches = [Sketch.of(row) for row in rows]
    index = CopyIndex(sketches)
    names = list(dict.fromkeys(groups))
    numbers = {name: number for number, name in enumerate(names)}
    parents = list(range(len(names)))

    def root_of(group: str) -> int:
        number = numbers[group]
        while parents[number] != number:
            parents[number] = parents[parents[number]]
            number = parents[number]
        return number

    group_of_text = {sketch.digest: group for sketch, group in zip(sketches, groups, strict=True)}
    for sketch, group in zip(sketches, groups, strict=True):
        for copy in index.copies_of(sketch):
            earlier, later = sorted((root_of(group), root_of(group_of_text[index.sketches[copy].digest])))
            parents[later] = earlier
    return [names[root_of(group)] for group in groups]

"""This module scores a parser's relations against those of a corpus, as F1 under conditions of rising strictness.

A relation is found if its connective has exactly the annotated words. An implicit one is found if its later argument
starts at the annotated word. Its sense is right if the top-level class is among the annotated ones, and its full sense
if all levels are. An argument is right if the F1 of its words against the annotated ones is 70% or more. Punctuation
never counts, and each annotated relation is matched once.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..models.result_types import ParsedRelation
from ..models.rows import Row, as_text
from ..models.sense_hierarchy import top_level
from ..models.words import Words
from .bootstrap import intervals
from .score_types import ClassScores, Scores

GROUPS = ("explicit", "implicit_inside", "implicit_between")
_LEAST_OVERLAP = 0.7
_STRICT = "sense_and_arguments"
Spans = Sequence[Sequence[int]]
# This counts the correct relations by group and condition. The conditions `annotated` and `predicted` count them all.
Counts = Counter[tuple[str, str]]


@dataclass(frozen=True)
class Located:
    """A relation whose arguments are sets of words. Two relations are matched if they have the same `key`."""

    group: str
    key: tuple[int, ...]
    arguments: tuple[frozenset[int], frozenset[int]]
    senses: frozenset[str]


def _overlaps(first: frozenset[int], second: frozenset[int]) -> bool:
    return 2 * len(first & second) >= _LEAST_OVERLAP * (len(first) + len(second))


def _has_sense(found: Located, gold: Located) -> bool:
    return not set(map(top_level, found.senses)).isdisjoint(map(top_level, gold.senses))


def _has_arguments(found: Located, gold: Located) -> bool:
    return all(map(_overlaps, found.arguments, gold.arguments))


CONDITIONS: dict[str, Callable[[Located, Located], bool]] = {
    "found": lambda found, gold: True,
    "sense": _has_sense,
    "full_sense": lambda found, gold: not found.senses.isdisjoint(gold.senses),
    "arguments": _has_arguments,
    "sense_and_arguments": lambda found, gold: _has_sense(found, gold) and _has_arguments(found, gold),
}


def count_matches(row: Row, predicted: Iterable[ParsedRelation]) -> Counts:
    """Count one text's correct relations. `row` is the annotated text, with its labels as names."""
    text = as_text(row)
    words, starts = Words.of_unsplit(text["text"]), [start for start, _ in text["offsets"]]

    def located(kind: str, connective: Spans, arg1: Spans, arg2: Spans, senses: Iterable[str]) -> Located:
        first, second = (words.lexical(spans) or words.covered(spans) for spans in (arg1, arg2))
        group, key = "explicit", tuple(words.lexical(connective) or words.covered(connective))
        if kind != "explicit":
            earlier, later = sorted((first, second))
            sentences = [bisect_right(starts, words.spans[index][0]) for index in (earlier[-1], later[0])]
            group, key = "implicit_between" if sentences[0] < sentences[1] else "implicit_inside", (later[0],)
        return Located(group, key, (frozenset(first), frozenset(second)), frozenset(senses))

    counts: Counts = Counter()
    annotated = defaultdict(list)
    for relation, labels in zip(text["relations"], text["labels"], strict=True):
        has_arguments = words.covered(relation["arg1"]) and words.covered(relation["arg2"])
        if relation["type"] in ("explicit", "implicit") and has_arguments:
            gold = located(relation["type"], relation["connective"], relation["arg1"], relation["arg2"], labels)
            annotated[gold.group, gold.key].append(gold)
            counts[gold.group, "annotated"] += 1
    for result in predicted:
        connective, arg1, arg2 = (part["spans"] for part in (result["connective"], result["arg1"], result["arg2"]))
        found = located(result["type"], connective, arg1, arg2, [result["sense"]])
        counts[found.group, "predicted"] += 1
        if matching := annotated[found.group, found.key]:
            best = max(matching, key=lambda gold: sum(holds(found, gold) for holds in CONDITIONS.values()))
            matching.remove(best)
            counts.update((found.group, name) for name, holds in CONDITIONS.items() if holds(found, best))
    return counts


def f1_of(counts: Mapping[tuple[str, str], int], groups: Sequence[str], condition: str) -> float:
    """Return the F1 of these groups' relations together, under one condition."""
    total = sum(counts[group, side] for group in groups for side in ("annotated", "predicted"))
    return 2 * sum(counts[group, condition] for group in groups) / total if total else 0.0


def parse_scores(by_text: Iterable[Counts]) -> Scores:
    """Return the scores of a split, from its texts' counts.

    `per_class` has an entry for each group of relations. Its `precision`, `recall` and `f1` need the sense and both
    arguments to be right, as `micro_f1` and `macro_f1` over the groups do. `f1_found` and the like need less.
    """
    counts: Counts = sum(by_text, Counter())
    per_class: dict[str, ClassScores] = {
        group: {
            "precision": counts[group, _STRICT] / max(counts[group, "predicted"], 1),
            "recall": counts[group, _STRICT] / max(counts[group, "annotated"], 1),
            "f1": f1_of(counts, [group], _STRICT),
            "support": counts[group, "annotated"],
            "predicted": counts[group, "predicted"],
            "f1_found": f1_of(counts, [group], "found"),
            "f1_sense": f1_of(counts, [group], "sense"),
            "f1_full_sense": f1_of(counts, [group], "full_sense"),
            "f1_arguments": f1_of(counts, [group], "arguments"),
        }
        for group in GROUPS
    }
    occurring = [scores["f1"] for scores in per_class.values() if scores["support"] or scores["predicted"]]
    return {
        "micro_f1": f1_of(counts, GROUPS, _STRICT),
        "macro_f1": sum(occurring) / max(len(occurring), 1),
        "support": sum(counts[group, "annotated"] for group in GROUPS),
        "per_class": per_class,
    }


def parse_scores_with_intervals(by_text: Sequence[Counts]) -> Scores:
    """Return `parse_scores` with 95% intervals of the strict F1 scores, from resampling the texts."""
    counts = [
        [
            [text[group, _STRICT] for group in GROUPS],
            [text[group, "annotated"] + text[group, "predicted"] for group in GROUPS],
        ]
        for text in by_text
    ]
    return {**parse_scores(by_text), "documents": len(by_text), **intervals(np.array(counts), GROUPS)}

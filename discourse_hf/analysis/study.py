"""The shares of each group: the model's, and the corrected ones where the group's own checked articles allow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..results.checked import CheckedFile
from ..results.tagged import Tagged, read_tagged
from ..results.tagged_files import Source
from .correction import FEWEST_CHECKED, CheckedSample, common_design, join_checked
from .estimators import Corrected, Estimate, Probabilities, all_checked, clustered_share, corrected_share
from .groups import Groups, columns_for, find_groups

# The part of a group's sentences that may lie in strata with no checked article.
_MOST_UNCOVERED = 0.05


@dataclass(frozen=True, kw_only=True)
class GroupShares:
    """`uncovered` is the part of the group's sentences that lies in strata with no checked article."""

    group: int
    articles: int
    sentences: int
    checked: int
    uncovered: float
    model: Estimate
    corrected: Corrected | None

    @property
    def best(self) -> Estimate:
        return self.corrected or self.model

    @property
    def method(self) -> str:
        return "corrected" if self.corrected else "model"


@dataclass(frozen=True, kw_only=True)
class Study:
    tagged: Tagged
    groups: Groups
    sample: CheckedSample | None
    confidence: float

    def estimate(self, groups: Groups, among: np.ndarray | None = None) -> Iterator[GroupShares]:
        """Of all sentences, or of those that `among` marks. A group that has none of them is passed over."""
        tagged, sample = self.tagged, self.sample
        where: Any = slice(None) if among is None else among
        sizes, counts = tagged.sizes(where), tagged.sums(tagged.chosen, where)
        weights, covered = np.zeros(len(sizes)), np.ones(len(sizes), dtype=bool)
        if sample:
            weights, covered, predicted = sample.weights, sample.covered, tagged.sums(tagged.probabilities, where)
            votes, used = np.zeros_like(counts), slice(None) if among is None else among[sample.rows]
            np.add.at(votes, tagged.article[sample.rows[used]], sample.votes[used])
        order = np.argsort(groups.of_article, kind="stable")
        for group, members in enumerate(np.split(order, np.bincount(groups.of_article).cumsum()[:-1])):
            if not len(members := members[sizes[members] > 0]):
                continue
            own, total, corrected = members[weights[members] > 0], sizes[members].sum(), None
            uncovered = float(sizes[members[~covered[members]]].sum() / total)
            if len(own) == len(members):
                corrected = all_checked(votes[own], sizes[own], self.confidence)
            elif len(own) >= FEWEST_CHECKED and uncovered <= _MOST_UNCOVERED:
                overall = Probabilities.of(predicted[members], sizes[members])
                corrected = corrected_share(
                    *(votes[own], predicted[own], sizes[own], weights[own], overall, self.confidence),
                    one_power=not tagged.head.multilabel,
                )
            yield GroupShares(
                group=group,
                articles=len(members),
                sentences=int(total),
                checked=len(own),
                uncovered=uncovered,
                model=clustered_share(counts[members], sizes[members], self.confidence),
                corrected=corrected,
            )


def open_study(
    source: Source,
    files: Sequence[CheckedFile],
    *,
    by: Sequence[str],
    task: str | None,
    confidence: float,
    date_format: str | None,
) -> Study:
    drawn_by = common_design(files)
    tagged = read_tagged(
        source,
        columns=columns_for([*by, *drawn_by]),
        task=task,
        labels=files[0].labels if files else (),
        excerpt={article.key for file in files for article in file.articles},
    )
    sample = join_checked(tagged, files, drawn_by, date_format) if files else None
    return Study(tagged=tagged, groups=find_groups(tagged, by, date_format), sample=sample, confidence=confidence)

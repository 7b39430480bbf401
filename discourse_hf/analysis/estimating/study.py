"""An archive joined to its checked samples, and the shares of any groups of its sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...results.checked_labels import CheckedFile
from ...results.tagged import Tagged
from ..coders import Codings, join_coders
from ..designs import random_samples
from ..estimators import (
    FEWEST_CHECKED,
    Corrected,
    Estimate,
    Sample,
    corrected_share,
    counted_share,
    efficiency,
    regression_outcomes,
)
from ..group_sums import Cells
from ..groups import Groups
from ..label_source import Labeller
from ..outcomes import Outcomes
from .weighting import Weights, weigh, weigh_sentences

# The part of a group's sentences that may lie in strata with no checked article.
_MOST_UNCOVERED = 0.05


@dataclass(frozen=True, kw_only=True)
class GroupShares:
    """The shares of one group.

    Attributes:
        group: The group's row.
        originals: The rows of its articles, without their copies.
        articles: The number of its articles.
        sentences: The number of its sentences.
        unlabelled: How many of those the labeller gave no usable label.
        checked: The number of its articles that have checked sentences, without their copies.
        checked_sentences: The number of those sentences.
        uncovered: The part of its sentences that lies in strata with no checked article.
        model: The count of the labeller's labels.
        corrected: The corrected estimate, where the sample allows one.
    """

    group: int
    originals: np.ndarray
    articles: int
    sentences: int
    unlabelled: int
    checked: int
    checked_sentences: int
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
class Checking:
    """What the coders have done.

    Attributes:
        codings: Their labels.
        votes: For each row of the archive's excerpt, the mean outcomes of its final labels; 0 where it has none.
        weights: What the rows stand for.
        unseen: For each row of the excerpt, whether the model is known not to have learnt from its article.
        shows_guess: Whether the coders saw the model's labels, with None for a file that does not say.
    """

    codings: Codings
    votes: np.ndarray
    weights: Weights
    unseen: np.ndarray
    shows_guess: set[bool | None]


@dataclass(frozen=True, kw_only=True)
class Study:
    """An archive, the question that is asked of it, and its checked samples if it has any."""

    tagged: Tagged
    labeller: Labeller
    outcomes: Outcomes
    confidence: float
    checking: Checking | None = None

    @cached_property
    def chosen(self) -> np.ndarray:
        """The outcomes of the labeller's labels. An unlabelled sentence is not even counted in the total."""
        return (self.outcomes.of([tags.chosen for tags in self.tagged.tags]) > 0) & ~self.tagged.unlabelled[:, None]

    @cached_property
    def predicted(self) -> np.ndarray:
        """The outcomes of the labeller's probabilities."""
        return self.outcomes.of([tags.probabilities for tags in self.tagged.tags])

    def with_samples(self, files: Sequence[CheckedFile], strata: Groups, *, drawn_singly: bool) -> "Study":
        """Join checked files to the archive. `strata` are by the strata of all the files at once."""
        tagged, samples = self.tagged, random_samples(files)
        codings = join_coders(tagged, files)
        stacked = np.stack([self.outcomes.of(labels) for labels in codings.final.values()])
        is_complete = np.isfinite(stacked).all(2, keepdims=True)
        votes = np.where(is_complete, stacked, 0).sum(0) / is_complete.sum(0).clip(1)
        labelled = is_complete.any(0)[:, 0]
        predicted = self.outcomes.of([tags.probabilities[tagged.excerpt.index] for tags in tagged.tags])

        def efficiency_on(rows: np.ndarray) -> float:
            return efficiency(votes[rows, :-1], predicted[rows, :-1])

        if drawn_singly:
            weights = weigh_sentences(tagged, samples, labelled, strata, self.labeller)
        else:
            weights = weigh(tagged, samples, labelled, strata, self.labeller, efficiency_on)
        unseen = ~tagged.trained[tagged.excerpt["article"]]
        if not self.labeller.knows_training_articles:
            unseen &= weights.assisted > 0
        designs = [article.design for file in samples for article in file.articles]
        shows_guess = {design.shows_guess if design else None for design in designs}
        checking = Checking(codings=codings, votes=votes, weights=weights, unseen=unseen, shows_guess=shows_guess)
        return replace(self, checking=checking)

    def estimate(self, groups: Groups) -> Iterator[GroupShares]:
        """Yield the shares of each group that has sentences."""
        tagged, checking = self.tagged, self.checking
        articles = np.bincount(Cells(groups.of_sentence, tagged.article).group)
        cells = Cells(groups.of_sentence, tagged.articles["original"].to_numpy()[tagged.article])
        sizes, counts, unlabelled = cells.sums(), cells.sums(self.chosen), cells.sums(tagged.unlabelled)
        drawn, uncovered = np.zeros_like(sizes), sizes
        if checking:
            weights, rows = checking.weights, tagged.excerpt.index.to_numpy()
            drawn, assisted = cells.sums(weights.of_row > 0, rows), cells.sums(weights.assisted, rows)
            uncovered = cells.sums(weights.uncovered[tagged.article])
            passed_over = cells.sums(weights.passed_over[tagged.article])
            predicted, sample = self._sums(cells, checking, cells.group)
        for group, own in cells.groups():
            size, checked, corrected = sizes[own].sum(), np.count_nonzero(drawn[own]), None
            if checked >= min(FEWEST_CHECKED, len(sizes[own])) and uncovered[own].sum() <= _MOST_UNCOVERED * size:
                use_model = checked >= FEWEST_CHECKED and (drawn[own] < sizes[own]).any() and assisted[own].any()
                unknown_part = (uncovered[own].sum() + passed_over[own].sum()) / size
                corrected = self._corrected(predicted[own], sample.among(own), unknown_part, bool(use_model))
            yield GroupShares(
                group=group,
                originals=cells.owner[own],
                articles=int(articles[group]),
                sentences=int(size),
                unlabelled=int(unlabelled[own].sum()),
                checked=int(checked),
                checked_sentences=int(drawn[own].sum()),
                uncovered=float(uncovered[own].sum() / size),
                model=counted_share(counts[own]),
                corrected=corrected,
            )

    def by_article(self, groups: Groups, checking: Checking, overall: Corrected) -> tuple[Cells, np.ndarray]:
        """Compute the outcomes for a regression, for each article within each group that it is part of."""
        cells = Cells(groups.of_sentence, self.tagged.article)
        return cells, regression_outcomes(overall, *self._sums(cells, checking, np.zeros_like(cells.group)))

    def _sums(self, cells: Cells, checking: Checking, group_of_cell: np.ndarray) -> tuple[np.ndarray, Sample]:
        """Sum the predictions of all sentences, and the weighted labels and predictions of the checked ones.

        Where the model may not assist, the group's mean prediction takes the place of its own. A constant corrects
        nothing, so that part of the sample stands by itself.
        """
        rows, weights = self.tagged.excerpt.index.to_numpy(), checking.weights
        predicted = np.column_stack([cells.sums(weights.assisted_part * column) for column in self.predicted.T])
        assisted_sizes = cells.sums(weights.assisted_part)
        totals = np.column_stack([np.bincount(group_of_cell, column) for column in predicted.T])
        means = (totals / np.bincount(group_of_cell, assisted_sizes).clip(1e-9)[:, None])[group_of_cell]
        # Without any assisted sentence there is no mean, and the sentences must still be counted.
        means[~means.any(1), -1] = 1
        predicted += (cells.sums() - assisted_sizes)[:, None] * means

        in_sample = cells.sums(weights.assisted[:, None] * self.predicted[rows], rows)
        in_sample += cells.sums(weights.of_row - weights.assisted, rows)[:, None] * means
        squares = cells.sums(weights.of_row**2, rows)
        sampled = np.flatnonzero(squares)
        return predicted, Sample(
            rows=sampled,
            checked=cells.sums(weights.of_row[:, None] * checking.votes, rows)[sampled],
            predicted=in_sample[sampled],
            squares=squares[sampled],
            whole=0 in weights.per_article and bool(self.tagged.sizes.max() > 1),
        )

    def _corrected(self, predicted: np.ndarray, sample: Sample, unknown: float, use_model: bool) -> Corrected | None:
        """Correct one group's shares. No sample stands for the `unknown` part of its sentences."""
        if not sample.checked[:, -1].any():
            return None
        one_power = self.outcomes.sum_to_one
        found = corrected_share(predicted, sample, self.confidence, one_power=one_power, use_model=use_model)
        # None of the unknown sentences may have the label, or all of them.
        return replace(found, low=found.low * (1 - unknown), high=found.high + unknown * (1 - found.high))

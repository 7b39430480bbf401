"""This module joins an archive to its checked samples, and estimates the shares in any groups of its sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...results.checked_labels import CheckedFile
from ...results.tagged import Tagged
from ..drawing.designs import random_samples
from ..groups import Groups
from ..label_source import Labeller
from .coders import Codings, join_coders
from .estimators import (
    MIN_CHECKED_ARTICLES,
    Corrected,
    Estimate,
    Sample,
    corrected_share,
    counted_share,
    regression_outcomes,
    relative_efficiency,
)
from .group_sums import Cells
from .outcomes import Outcomes
from .weighting import Weights, article_sample_weights, sentence_sample_weights

# A group is not corrected if more than this proportion of its sentences lie in strata with no checked article.
_MAX_UNCOVERED = 0.05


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
        uncovered: The proportion of its sentences that lie in strata with no checked article.
        model: The uncorrected estimate, which counts the labeller's labels.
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
        """Return the corrected estimate if there is one, and otherwise the model's."""
        return self.corrected or self.model

    @property
    def method(self) -> str:
        """Return `corrected` or `model`, to say where the best estimate comes from."""
        return "corrected" if self.corrected else "model"


@dataclass(frozen=True, kw_only=True)
class Checking:
    """The checked samples of a study: the coders' labels and their weights.

    Attributes:
        codings: The coders' labels.
        votes: For each row of the archive's excerpt, the mean outcomes of its final labels; 0 where it has none.
        weights: The survey weights of the rows.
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
    """An archive, the outcomes that are to be estimated, and the checked samples if there are any."""

    tagged: Tagged
    labeller: Labeller
    outcomes: Outcomes
    confidence: float
    checking: Checking | None = None

    @cached_property
    def chosen(self) -> np.ndarray:
        """Return each sentence's outcomes according to its predicted labels.

        An unlabelled sentence has no outcome, and does not count towards the total.
        """
        return (self.outcomes.of([tags.chosen for tags in self.tagged.tags]) > 0) & ~self.tagged.unlabelled[:, None]

    @cached_property
    def predicted(self) -> np.ndarray:
        """Return each sentence's expected outcomes by the labeller's probabilities."""
        return self.outcomes.of([tags.probabilities for tags in self.tagged.tags])

    def with_samples(self, files: Sequence[CheckedFile], strata: Groups, *, drawn_singly: bool) -> "Study":
        """Join checked files to the archive. `strata` groups it by the strata of all the files at once."""
        tagged, samples = self.tagged, random_samples(files)
        codings = join_coders(tagged, files)
        stacked = np.stack([self.outcomes.of(labels) for labels in codings.final.values()])
        is_complete = np.isfinite(stacked).all(2, keepdims=True)
        votes = np.where(is_complete, stacked, 0).sum(0) / is_complete.sum(0).clip(1)
        labelled = is_complete.any(0)[:, 0]
        predicted = self.outcomes.of([tags.probabilities[tagged.excerpt.index] for tags in tagged.tags])

        def efficiency_on(rows: np.ndarray) -> float:
            return relative_efficiency(votes[rows, :-1], predicted[rows, :-1])

        if drawn_singly:
            weights = sentence_sample_weights(tagged, samples, labelled, strata, self.labeller)
        else:
            weights = article_sample_weights(tagged, samples, labelled, strata, self.labeller, efficiency_on)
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
            drawn, assisted = cells.sums(weights.final > 0, rows), cells.sums(weights.assisted, rows)
            uncovered = cells.sums(weights.unsampled[tagged.article])
            undercoverage = cells.sums(weights.undercoverage[tagged.article])
            predicted, sample = self._sums(cells, checking, cells.group)
        for group, own in cells.groups():
            size, checked, corrected = sizes[own].sum(), np.count_nonzero(drawn[own]), None
            if checked >= min(MIN_CHECKED_ARTICLES, len(sizes[own])) and uncovered[own].sum() <= _MAX_UNCOVERED * size:
                use_model = checked >= MIN_CHECKED_ARTICLES and (drawn[own] < sizes[own]).any() and assisted[own].any()
                unknown_part = (uncovered[own].sum() + undercoverage[own].sum()) / size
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
        predicted = np.column_stack([cells.sums(weights.auxiliary * column) for column in self.predicted.T])
        assisted_sizes = cells.sums(weights.auxiliary)
        totals = np.column_stack([np.bincount(group_of_cell, column) for column in predicted.T])
        means = (totals / np.bincount(group_of_cell, assisted_sizes).clip(1e-9)[:, None])[group_of_cell]
        # Without any assisted sentence there is no mean, and the sentences must still be counted.
        means[~means.any(1), -1] = 1
        predicted += (cells.sums() - assisted_sizes)[:, None] * means

        in_sample = cells.sums(weights.assisted[:, None] * self.predicted[rows], rows)
        in_sample += cells.sums(weights.final - weights.assisted, rows)[:, None] * means
        squares = cells.sums(weights.final**2, rows)
        sampled = np.flatnonzero(squares)
        return predicted, Sample(
            rows=sampled,
            checked=cells.sums(weights.final[:, None] * checking.votes, rows)[sampled],
            predicted=in_sample[sampled],
            squares=squares[sampled],
            whole=0 in weights.per_article and bool(self.tagged.sizes.max() > 1),
        )

    def _corrected(self, predicted: np.ndarray, sample: Sample, unknown: float, use_model: bool) -> Corrected | None:
        """Correct one group's shares.

        No sample covers the proportion `unknown` of its sentences, so the interval allows for their worst case.
        """
        if not sample.checked[:, -1].any():
            return None
        one_power = self.outcomes.sum_to_one
        found = corrected_share(predicted, sample, self.confidence, one_power=one_power, use_model=use_model)
        # None of the unknown sentences may have the label, or all of them.
        return replace(found, low=found.low * (1 - unknown), high=found.high + unknown * (1 - found.high))

"""An archive joined to its checked sample, and the shares of any groups of its sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..models.errors import UserError
from ..results.checked import CheckedFile
from ..results.tagged import Tagged, Tags, choose_heads, read_tagged
from ..results.tagged_files import Source, name_of, read_pieces
from .coders import book_for, join_coders
from .designs import with_design
from .estimators import Corrected, Estimate, Sample, corrected_share, counted_share, regression_outcomes
from .groups import Groups, columns_for, find_groups
from .outcomes import Merges, Outcomes
from .weighting import Weights, weigh, weigh_sentences

FEWEST_CHECKED = 10
# The part of a group's sentences that may lie in strata with no checked article.
_MOST_UNCOVERED = 0.05


@dataclass(frozen=True, kw_only=True)
class GroupShares:
    """`stories` are the group's articles without their copies, and `checked` counts those with checked sentences.
    `uncovered` is the part of the group's sentences that lies in strata with no checked article."""

    group: int
    stories: np.ndarray
    articles: int
    sentences: int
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


class Cells:
    """The sentences `among` the archive's, gathered by group and, within it, by their `owners`."""

    def __init__(self, groups: np.ndarray, owners: np.ndarray, among: np.ndarray) -> None:
        width = int(owners.max()) + 1
        codes = np.where(among, groups.astype(np.int64) * width + owners, np.iinfo(np.int64).max)
        found, self._of_sentence = np.unique(codes, return_inverse=True)
        self.group, self.owner = np.divmod(found[: len(found) - (not among.all())], width)

    def sums(self, values: np.ndarray | None = None, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """For each cell, of values for all sentences or for some `rows`. Without values it counts them."""
        if values is not None and values.ndim > 1:
            return np.column_stack([self.sums(column, rows) for column in values.T])
        return np.bincount(self._of_sentence[rows], values, len(self.group) + 1)[:-1]

    def groups(self) -> Iterator[tuple[int, slice]]:
        """Each group that has sentences, with its cells."""
        groups, starts, counts = np.unique(self.group, return_index=True, return_counts=True)
        return zip(groups.tolist(), map(slice, starts, starts + counts), strict=True)


@dataclass(frozen=True, kw_only=True)
class Checking:
    """`coders` has each one's outcomes for the sentences of the archive's excerpt, with NaN where there are none.
    `shows_guess` says whether they saw the model's labels, with None for a file that does not say."""

    coders: dict[str, np.ndarray]
    weights: Weights
    shows_guess: set[bool | None]
    cautions: list[str]

    @cached_property
    def votes(self) -> np.ndarray:
        stacked = np.stack(list(self.coders.values()))
        return np.nansum(stacked, 0) / np.isfinite(stacked).sum(0).clip(1)


@dataclass(frozen=True, kw_only=True)
class Study:
    tagged: Tagged
    outcomes: Outcomes
    checking: Checking | None
    confidence: float

    @cached_property
    def counted(self) -> np.ndarray:
        """For each sentence. No sample can tell the model's errors on the articles that trained it."""
        trained = self.tagged.articles["trained"].to_numpy() & bool(self.checking)
        return ~trained[self.tagged.article]

    @cached_property
    def chosen(self) -> np.ndarray:
        return self.outcomes.of([tags.chosen for tags in self.tagged.tags]) > 0

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.outcomes.of([tags.probabilities for tags in self.tagged.tags])

    def estimate(self, groups: Groups) -> Iterator[GroupShares]:
        tagged, checking = self.tagged, self.checking
        articles = np.bincount(Cells(groups.of_sentence, tagged.article, self.counted).group)
        cells = Cells(groups.of_sentence, tagged.articles["story"].to_numpy()[tagged.article], self.counted)
        sizes, counts = cells.sums(), cells.sums(self.chosen)
        drawn, uncovered = np.zeros_like(sizes), sizes
        if checking:
            drawn = cells.sums(checking.weights.of_row > 0, tagged.excerpt.index.to_numpy())
            uncovered = cells.sums(~checking.weights.covered[tagged.article])
            predicted, sample = cells.sums(self.predicted), self._sample(cells, checking)
        for group, own in cells.groups():
            checked, beyond, corrected = np.count_nonzero(drawn[own]), uncovered[own].sum() / sizes[own].sum(), None
            if checked >= min(FEWEST_CHECKED, len(sizes[own])) and beyond <= _MOST_UNCOVERED:
                use_model = bool(checked >= FEWEST_CHECKED and (drawn[own] < sizes[own]).any())
                corrected = self._corrected(predicted[own], sample.among(own), beyond, use_model)
            yield GroupShares(
                group=group,
                stories=cells.owner[own],
                articles=int(articles[group]),
                sentences=int(sizes[own].sum()),
                checked=int(checked),
                checked_sentences=int(drawn[own].sum()),
                uncovered=float(beyond),
                model=counted_share(counts[own]),
                corrected=corrected,
            )

    def by_article(self, groups: Groups, checking: Checking, overall: Corrected) -> tuple[Cells, np.ndarray]:
        """Outcomes for a regression, for each article within each group that it is part of."""
        cells = Cells(groups.of_sentence, self.tagged.article, self.counted)
        return cells, regression_outcomes(overall, cells.sums(self.predicted), self._sample(cells, checking))

    def _sample(self, cells: Cells, checking: Checking) -> Sample:
        rows, weights = self.tagged.excerpt.index.to_numpy(), checking.weights.of_row
        sampled = np.flatnonzero(squares := cells.sums(weights**2, rows))
        return Sample(
            rows=sampled,
            checked=cells.sums(weights[:, None] * checking.votes, rows)[sampled],
            predicted=cells.sums(weights[:, None] * self.predicted[rows], rows)[sampled],
            squares=squares[sampled],
            whole=0 in checking.weights.each,
        )

    def _corrected(self, predicted: np.ndarray, sample: Sample, uncovered: float, use_model: bool) -> Corrected | None:
        if not sample.checked[:, -1].any():
            return None
        options = {"one_power": self.outcomes.sum_to_one, "use_model": use_model}
        found = corrected_share(predicted, sample, self.confidence, **options)
        # Of the sentences that no sample stands for, none may have the label, or all.
        return replace(found, low=found.low * (1 - uncovered), high=found.high + uncovered * (1 - found.high))


def open_study(
    source: Source,
    files: Sequence[CheckedFile],
    *,
    by: Sequence[str],
    task: str | None,
    cross: Sequence[str],
    merge: Merges,
    without: Sequence[str],
    design: str | None,
    confidence: float,
    date_format: str | None,
) -> Study:
    """`by` names the columns that the caller will group by."""
    files = with_design(files, design)
    strata = list(dict.fromkeys(name for file in files for name in file.drawn_by or ()))
    choose = partial(choose_heads, task=task, cross=cross, labels=files[0].books[0].labels if files else ())
    keys = {article.key for file in files for article in file.articles}
    columns = columns_for([*by, *strata])
    tagged = read_tagged(read_pieces(source), name_of(source), choose, columns=columns, excerpt=keys)
    tagged = replace(tagged, tags=[_with_coders_labels(tags, files, at == 0) for at, tags in enumerate(tagged.tags)])
    outcomes = Outcomes([tags.head for tags in tagged.tags], merge, without)
    checking = None
    if files:
        is_single = (design or "").startswith("sentences")
        checking = _checking(tagged, files, outcomes, find_groups(tagged, strata, date_format), is_single)
    return Study(tagged=tagged, outcomes=outcomes, checking=checking, confidence=confidence)


def _with_coders_labels(tags: Tags, files: Sequence[CheckedFile], is_first: bool) -> Tags:
    """Another source may never have given some label that the coders could."""
    for file in files:
        if book := book_for(file, tags.head, is_first):
            tags = tags.offering(book.labels or sorted({*tags.head.labels, *file.labels_given(book.name)}))
    return tags


def _checking(
    tagged: Tagged, files: Sequence[CheckedFile], outcomes: Outcomes, strata: Groups, is_single: bool
) -> Checking:
    codings = join_coders(tagged, files)
    coders = {coder: outcomes.of(labels) for coder, labels in codings.labels.items()}
    labelled = np.any([np.isfinite(own).all(1) for own in coders.values()], 0)
    trained = tagged.articles["trained"].to_numpy()[tagged.excerpt["article"]]
    if labelled.any() and trained[labelled].all():
        raise UserError(
            f"every checked article of {files[0].name} trained the model, which makes fewer errors on them than on the "
            f"rest. Draw a new sample from {tagged.name}; it passes those articles over."
        )
    for own in coders.values():
        own[trained | np.isnan(own).any(1)] = np.nan
    weights = weigh_sentences(tagged, labelled, strata) if is_single else weigh(tagged, files, labelled, strata)
    shows_guess = {one.design.shows_guess if one.design else None for file in files for one in file.articles}
    return Checking(
        coders=coders, weights=weights, shows_guess=shows_guess, cautions=codings.cautions + weights.cautions
    )

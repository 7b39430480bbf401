"""How many of the archive's sentences each checked one stands for, and where the model may assist the estimate.

Every random sample counts. But a model makes too few errors on the labels that trained it, so its predictions are set
against a sample only where it cannot have learnt that sample's labels:

- on all of a sample that was drawn from this model's own output, since that draw came after the training;
- on those articles of any other sample that did not train the model;
- on none of another sample, if it is not known which articles trained the model.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...results.checked_labels import CheckedFile, Design
from ...results.tagged import Tagged
from ..groups import Groups
from ..label_source import Labeller
from ..populations import SampledArticle, check_populations, covering_sets, find_populations, members_of, names_of
from ..random_draw import inclusion_rate, sampling_sizes, sentence_weight
from .progress import Progress, check_order, progress_cautions, progress_of


@dataclass(frozen=True, kw_only=True)
class Weights:
    """The weights of all checked samples together.

    Attributes:
        of_row: For each row of the archive's excerpt, its weight. It is 0 where the row does not correct the shares.
        assisted: For each row of the excerpt, the part of its weight for which the model's prediction is used.
        assisted_part: For each sentence of the archive, the weight of its prediction in the total that the assisted
            rows estimate. It is 1 where the model assists every sample.
        uncovered: For each article, 1 if no article of its stratum is checked, and else 0.
        passed_over: For each article, the part of it that samples of an earlier release did not stand for.
        independent: For each row of the excerpt, whether it is in a draw that the model has learnt nothing from.
        inclusion: For each sentence of the archive, its probability of being in such a draw; 0 where it is unknown.
        unassisted_files: The files of which some rows are used without the model.
        strata: The columns of the strata, once for each way in which a sample was stratified.
        per_article: The numbers of sentences that the samples took from an article, 0 being all. It is empty where
            sentences were drawn singly.
        cautions: What the reader should know about the samples.
    """

    of_row: np.ndarray
    assisted: np.ndarray
    assisted_part: np.ndarray
    uncovered: np.ndarray
    passed_over: np.ndarray
    independent: np.ndarray
    inclusion: np.ndarray
    unassisted_files: list[str]
    strata: list[tuple[str, ...]]
    per_article: set[int]
    cautions: list[str]


@dataclass(frozen=True, kw_only=True)
class _Draw:
    """The finished part of one draw from one population, weighted as if it were the only sample.

    Attributes:
        used: Its articles.
        members: The population's articles; those of the whole stratum unless it `is_located`.
        is_located: Whether it is known which articles the population had.
        rows: The drawn sentences' rows in the excerpt.
        weights: Their weights.
        assistable: For each article of the archive, whether the model's predictions may be set against this draw.
        is_assisted: The same for each of the `rows`.
    """

    used: list[SampledArticle]
    members: np.ndarray
    is_located: bool
    rows: np.ndarray
    weights: np.ndarray
    assistable: np.ndarray
    is_assisted: np.ndarray

    @property
    def design(self) -> Design:
        """That of the last article, whose rate is the sample's."""
        return self.used[-1].design

    def worth(self, gain: float) -> float:
        """Return the number of its articles, counting one that the model assists `gain` times."""
        return len(self.used) * float(np.where(self.is_assisted, gain, 1).mean())


@dataclass(frozen=True, kw_only=True)
class _Sampling:
    """Samples that together stand for the archive once. `populations` has the draws from each, in covered strata."""

    populations: list[list[_Draw]]
    progress: list[Progress]
    articles: list[SampledArticle]


def weigh(
    tagged: Tagged,
    files: Sequence[CheckedFile],
    labelled: np.ndarray,
    groups: Groups,
    labeller: Labeller,
    efficiency: Callable[[np.ndarray], float],
) -> Weights:
    """Weight samples of articles, or refuse them if they are no random samples of this archive.

    `labelled` says which rows of the excerpt some coder has done. `groups` are by all the files' strata at once.
    `efficiency` estimates from some rows how many labels without the model one label with it is worth.
    """
    samplings = [_sampling(tagged, own, labelled, groups, labeller) for own in covering_sets(tagged, files, groups)]
    draws = [draw for sampling in samplings for own in sampling.populations for draw in own]
    gain = efficiency(np.array([row for draw in draws for row in draw.rows[draw.is_assisted]], dtype=int))

    # Where several samplings cover an article, each counts in proportion to how densely it samples there.
    densities = np.array([_density(sampling, tagged, gain) for sampling in samplings])
    parts, owners = densities / densities.sum(0).clip(1e-300), tagged.excerpt["article"].to_numpy()
    averages = [_average(sampling, tagged, gain) for sampling in samplings]
    of_row, assisted, assisted_part, passed_over = map(np.array, zip(*averages, strict=True))

    progress = [state for sampling in samplings for state in sampling.progress]
    sampled = [article for sampling in samplings for article in sampling.articles]
    independent, inclusion = _inclusion(draws, tagged)
    return Weights(
        of_row=(of_row * parts[:, owners]).sum(0),
        assisted=(assisted * parts[:, owners]).sum(0),
        # Where nothing is checked, the model's predictions are all that there is.
        assisted_part=np.where(densities.any(0), (assisted_part * parts).sum(0), assisted.any())[tagged.article],
        uncovered=np.where(densities.any(0), 0.0, 1.0),
        passed_over=(passed_over * parts).sum(0),
        independent=independent,
        inclusion=inclusion[tagged.article],
        unassisted_files=list(dict.fromkeys(_unassisted_files(draws))),
        strata=list(dict.fromkeys(file.drawn_by or () for file in files)),
        per_article={article.design.per_article for article in sampled},
        cautions=list(progress_cautions(progress, sampled, labelled)),
    )


def weigh_sentences(
    tagged: Tagged, files: Sequence[CheckedFile], labelled: np.ndarray, strata: Groups, labeller: Labeller
) -> Weights:
    """Weight single sentences that someone else drew, with equal probabilities within each stratum."""
    rows = tagged.excerpt.index.to_numpy()
    totals, own = np.bincount(strata.of_sentence), strata.of_sentence[rows]
    counts = np.bincount(own[labelled], minlength=len(strata))
    of_row = labelled * (totals / counts.clip(1))[own]
    inclusion = (counts / totals)[strata.of_sentence]
    is_assisted = labeller.knows_training_articles and not tagged.trained[tagged.article[rows[labelled]]].any()
    return Weights(
        of_row=of_row,
        assisted=of_row * is_assisted,
        assisted_part=np.full(len(tagged.article), float(is_assisted)),
        uncovered=(np.bincount(tagged.article, inclusion == 0) > 0).astype(float),
        passed_over=np.zeros(len(tagged.articles)),
        independent=labelled & is_assisted,
        inclusion=inclusion * is_assisted,
        unassisted_files=[] if is_assisted else [file.name for file in files],
        strata=[tuple(strata.values)],
        per_article=set(),
        cautions=[],
    )


def _sampling(
    tagged: Tagged, files: Sequence[CheckedFile], labelled: np.ndarray, groups: Groups, labeller: Labeller
) -> _Sampling:
    strata, found = find_populations(tagged, files, labelled, groups)
    stratum_of = strata.of_sentence[tagged.firsts]
    progress: list[Progress] = []
    covered: list[list[_Draw]] = []
    for stratum, populations in found.items():
        members = np.flatnonzero(stratum_of == stratum)
        check_populations(populations, tagged, members, strata.name(stratum), files)
        located = members_of(populations, tagged, members, groups)
        are_located = len(located) == len(populations)
        draws = []
        for population, articles in populations.items():
            states = list(progress_of(articles))
            own = located[population] if are_located else members
            draws.append([_draw(state.used, own, are_located, tagged, labeller) for state in states if state.used])
            progress += states
        if all(draws):
            covered += draws if are_located else _assisted_alike(draws)
    check_order(progress, names_of(files))
    sampled = [one for populations in found.values() for articles in populations.values() for one in articles]
    return _Sampling(populations=covered, progress=progress, articles=sampled)


def _draw(
    used: list[SampledArticle], members: np.ndarray, is_located: bool, tagged: Tagged, labeller: Labeller
) -> _Draw:
    design, articles = used[-1].design, np.array([sampled.article for sampled in used])
    counts = np.array([len(sampled.rows) for sampled in used])
    # The articles that were skipped leave their weight to the others.
    weights = sentence_weight(design.rate, tagged.sizes[articles], design.per_article, counts)
    weights = (weights * (design.rank + 1) / len(used)).repeat(counts)
    if design.skips_trained and is_located:
        weights *= tagged.sizes[members].sum() / weights.sum()
    if design.model and design.model == labeller.identity:
        assistable = np.ones(len(tagged.articles), dtype=bool)
    else:
        assistable = ~tagged.trained & labeller.knows_training_articles
    return _Draw(
        used=used,
        members=members,
        is_located=is_located,
        rows=np.array([row for sampled in used for row in sampled.rows]),
        weights=weights,
        assistable=assistable,
        is_assisted=assistable[articles].repeat(counts),
    )


def _assisted_alike(by_population: list[list[_Draw]]) -> list[list[_Draw]]:
    """Let the model assist all of a stratum or none of it, since it is not known which articles each population has."""
    if all(draw.assistable[draw.members].all() for draws in by_population for draw in draws):
        return by_population
    return [
        [
            replace(draw, assistable=np.zeros_like(draw.assistable), is_assisted=np.zeros_like(draw.is_assisted))
            for draw in draws
        ]
        for draws in by_population
    ]


def _density(sampling: _Sampling, tagged: Tagged, gain: float) -> np.ndarray:
    """Return for each article what the draws from its population are worth, for each sentence of that population."""
    density = np.zeros(len(tagged.articles))
    for draws in sampling.populations:
        members = draws[0].members
        density[members] += sum(draw.worth(gain) for draw in draws) / tagged.sizes[members].sum()
    return density


def _average(sampling: _Sampling, tagged: Tagged, gain: float) -> tuple[np.ndarray, ...]:
    """Average each population's draws, in proportion to what they are worth.

    Returns the `of_row`, `assisted`, `assisted_part` and `passed_over` of `Weights`, the last two for each article.
    """
    of_row, assisted = np.zeros((2, len(tagged.excerpt)))
    assisted_part, passed_over = np.zeros((2, len(tagged.articles)))
    for draws in sampling.populations:
        members, total = draws[0].members, sum(draw.worth(gain) for draw in draws)
        assisted_part[members] = 0
        for draw in draws:
            part = draw.worth(gain) / total
            of_row[draw.rows] += part * draw.weights
            assisted[draw.rows] += part * draw.weights * draw.is_assisted
            assisted_part[members] += part * _assisted_part(draw, tagged)
            if draw.design.skips_trained and draw.is_located:
                passed_over[members] += part * _passed_over(draw, tagged)
    return of_row, assisted, assisted_part, passed_over


def _assisted_part(draw: _Draw, tagged: Tagged) -> np.ndarray:
    """Spread the weight of a draw's assisted rows over the members that they are a random sample of."""
    assistable = draw.assistable[draw.members]
    if assistable.all():
        return np.ones(len(assistable))
    return assistable * draw.weights[draw.is_assisted].sum() / max(tagged.sizes[draw.members][assistable].sum(), 1)


def _passed_over(draw: _Draw, tagged: Tagged) -> np.ndarray:
    """Find what a draw that skipped the training articles of its model did not stand for.

    These are the marked articles, if the draw's rate is the one that skipping them gives. Otherwise the marks are
    another model's, and the rate tells only what part of the population was skipped.
    """
    design, is_marked = draw.design, tagged.trained[draw.members]
    sizes = sampling_sizes(tagged.sizes[draw.members], design.per_article)
    if not is_marked.all() and np.isclose(inclusion_rate(sizes[~is_marked], design.rank + 1), design.rate, atol=0):
        return is_marked.astype(float)
    return np.full(len(sizes), max(1 - float(inclusion_rate(sizes, design.rank + 1)) / design.rate, 0))


def _inclusion(draws: Sequence[_Draw], tagged: Tagged) -> tuple[np.ndarray, np.ndarray]:
    """Mark the rows of the draws that the model has learnt nothing from, and find how likely a sentence of each
    article was to be in any of those draws."""
    independent, missed = np.zeros(len(tagged.excerpt), dtype=bool), np.ones(len(tagged.articles))
    for draw in draws:
        design = draw.design
        if draw.is_assisted.all() and draw.is_located and not design.skips_trained:
            lengths = tagged.sizes[draw.members]
            taken = np.minimum(lengths, design.per_article) if design.per_article else lengths
            finished_part = len(draw.used) / (design.rank + 1)
            missed[draw.members] *= 1 - finished_part / sentence_weight(design.rate, lengths, design.per_article, taken)
            independent[draw.rows] = True
    return independent, 1 - missed


def _unassisted_files(draws: Sequence[_Draw]) -> Iterator[str]:
    return (sampled.file for draw in draws for sampled in draw.used if not draw.assistable[sampled.article])

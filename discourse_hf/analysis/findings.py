"""What `shares` finds: the table, the difference of two groups, the agreement, and the paragraph on the method."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import __version__
from ..models.suggestions import unknown_name
from ..reading.cells import cell_text
from .correction import FEWEST_CHECKED
from .estimators import articles_to_halve, difference
from .groups import Groups
from .study import GroupShares, Study

logger = logging.getLogger(__name__)

_COLUMNS = ("label", "articles", "sentences", "share", "low", "high", "method")
_MOST_NAMED = 10


def compared_column(groups: Groups, pair: Sequence[object]) -> tuple[str, str, str]:
    """The column in which the two groups differ, and their values there."""
    if groups.values.columns.empty or len(pair) != 2 or pair[0] == pair[1]:
        raise ValueError("--compare takes two values of a column in --by, as in --by outlet --compare Herald,Post.")
    first, second = map(cell_text, pair)
    fitting = [name for name, values in groups.values.items() if {first, second} <= {*values}]
    if len(fitting) > 1:
        raise ValueError(f"both {fitting[0]} and {fitting[1]} have {first!r} and {second!r}. Group by one of them.")
    if not fitting:
        known = set(groups.values.to_numpy().ravel())
        if unknown := [value for value in (first, second) if value not in known]:
            raise ValueError(f"--compare: {unknown_name('group', unknown[0], known)}")
        raise ValueError(f"--compare: {first!r} and {second!r} belong to different columns. Take both from one.")
    return str(fitting[0]), first, second


def differences(
    groups: Groups, results: Sequence[GroupShares], labels: Sequence[str], pair: Sequence[object]
) -> pd.DataFrame:
    """The first minus the second, within each value of any other column of the groups."""
    column, first, second = compared_column(groups, pair)
    others = groups.values.drop(columns=column)
    sides: dict[tuple[str, ...], dict[str, GroupShares]] = {}
    for result in results:
        if (value := groups.values[column][result.group]) in (first, second):
            sides.setdefault(tuple(others.iloc[result.group]), {})[value] = result
    rows = []
    for within, found in sides.items():
        place = f" in {', '.join(within)}" if within else ""
        if len(found) < 2:
            logger.warning("only %s has articles%s, so there is no difference to give", *found, place)
            continue
        a, b = found[first], found[second]
        if a.method != b.method:
            logger.warning(
                "only one of %s and %s is corrected%s, so the model's shares are compared", first, second, place
            )
        gap = difference(a.best, b.best) if a.method == b.method else difference(a.model, b.model)
        method = a.method if a.method == b.method else "model"
        figures = zip(labels, gap.share, gap.low, gap.high, strict=True)
        rows += [(*within, first, second, *row, method) for row in figures]
    if not rows:
        raise ValueError(f"--compare: {first} and {second} never have the same {', '.join(others)}. Group by less.")
    own = ["first", "second", "label", "difference", "low", "high", "method"]
    return pd.DataFrame(rows, columns=[f"article_{name}" if name in own else name for name in others] + own)


@dataclass(frozen=True, kw_only=True)
class Findings:
    """`cautions` are the limits of the table, and `advice` says what more checking would bring."""

    study: Study
    results: list[GroupShares]
    table: pd.DataFrame
    differences: pd.DataFrame | None
    agreements: list[dict[str, Any]]
    cautions: list[str]
    advice: list[str]


def find(study: Study, compare: Sequence[object] | None) -> Findings:
    results, labels, agreed = list(study.estimate(study.groups)), study.tagged.head.labels, []
    compared = None if compare is None else differences(study.groups, results, labels, compare)
    if study.sample:
        from .coders import agreements

        agreed = agreements(study.tagged, study.sample)
    cautions = _cautions(study, results)
    for caution in cautions:
        logger.warning("%s", caution)
    return Findings(
        study=study,
        results=results,
        table=_table(study, results),
        differences=compared,
        agreements=agreed,
        cautions=cautions,
        advice=_advice(study, results),
    )


def _table(study: Study, results: Sequence[GroupShares]) -> pd.DataFrame:
    labels = study.tagged.head.labels
    table = study.groups.values.iloc[np.repeat([result.group for result in results], len(labels))]
    table = table.rename(columns={name: f"article_{name}" for name in _COLUMNS}).reset_index(drop=True)
    table["label"] = list(labels) * len(results)
    for name in _COLUMNS[1:]:
        if name in ("share", "low", "high"):
            table[name] = np.concatenate([getattr(result.best, name) for result in results])
        else:
            table[name] = np.repeat([getattr(result, name) for result in results], len(labels))
    return table


def _cautions(study: Study, results: Sequence[GroupShares]) -> list[str]:
    def named(chosen: list[GroupShares], detail: str) -> str:
        names = [f"{study.groups.name(one.group)} ({detail.format(one)})" for one in chosen[:_MOST_NAMED]]
        return "; ".join(names) + (f"; and {len(chosen) - _MOST_NAMED:,} more" if len(chosen) > _MOST_NAMED else "")

    bias = "the intervals leave out the model's bias, which can far exceed their width"
    cautions = []
    if study.sample is None:
        cautions.append(f"These shares count the model's labels, and {bias}. Correct them with a sample and --checked.")
    elif few := [result for result in results if not result.corrected and result.checked < FEWEST_CHECKED]:
        cautions.append(
            f"Too few checked articles to correct {len(few):,} of {len(results):,} groups, which need "
            f"{FEWEST_CHECKED} each: {named(few, '{.checked} checked')}. Their method is 'model', and {bias}."
        )
    gaps = [result for result in results if result.uncovered and result.checked >= FEWEST_CHECKED]
    for is_corrected, outcome in ((False, "Not corrected"), (True, "Corrected from the other strata")):
        if chosen := [result for result in gaps if bool(result.corrected) == is_corrected]:
            listed = named(chosen, "{.uncovered:.1%} of the sentences")
            cautions.append(f"{outcome}, since some strata of the sample have no checked article: {listed}.")
    if small := [result for result in results if result.articles < FEWEST_CHECKED]:
        cautions.append(f"Intervals from so few articles are rough: {named(small, 'articles: {.articles}')}.")
    return cautions


def _advice(study: Study, results: Sequence[GroupShares]) -> list[str]:
    advice = []
    for result in results:
        if result.corrected and result.checked < result.articles:
            more = articles_to_halve(result.corrected, result.checked, result.articles)
            outcome = (
                f"about {more:,} more articles would halve the intervals"
                if more
                else f"even checking all {result.articles:,} would not halve the intervals"
            )
            advice.append(f"For {study.groups.name(result.group)}, with {result.checked:,} checked, {outcome}.")
    return advice


def method_paragraph(findings: Findings) -> str:
    study, results = findings.study, findings.results
    tagged, sample, level = study.tagged, study.sample, f"{100 * study.confidence:g}%"
    corrected = sum(bool(result.corrected) for result in results)
    kind = "any number" if tagged.head.multilabel else "one"
    parts = [
        f"A sentence classifier gave each of {len(tagged.article):,} sentences in {len(tagged.articles):,} articles "
        f"{kind} of {len(tagged.head.labels)} labels. A share is the proportion of a group's sentences that have a "
        f"label; shares were estimated with discourse_hf {__version__}."
    ]
    if sample:
        design = f", stratified by {' and '.join(sample.drawn_by)}" if sample.drawn_by else ""
        finished = sample.weights > 0
        parts.append(
            f"We checked every sentence of a random sample of {finished.sum():,} articles "
            f"({tagged.sizes()[finished].sum():,} sentences){design}."
        )
        if len(sample.codings) > 1:
            parts.append("Where several coders labelled a sentence, their labels were averaged.")
        parts += _agreement(findings)
    if corrected:
        parts.append(
            "Shares were corrected for the classifier's errors by prediction-powered inference with power tuning "
            "(Angelopoulos, Duchi and Zrnic 2023, arXiv:2311.01453), applied to its probabilities as a ratio "
            "estimator over articles. Each group was corrected from its own checked articles, weighted by the inverse "
            "of their stratum's sampling fraction. Where the classifier's probabilities varied more among a group's "
            "articles than among its checked ones, the variance was multiplied by that ratio, up to four."
        )
    if corrected < len(results):
        which = f"The shares of {len(results) - corrected:,} of the {len(results):,} groups" if corrected else "Shares"
        why = f" (a correction needs {FEWEST_CHECKED} checked articles that cover the group's strata)" if sample else ""
        parts.append(f"{which} count the classifier's labels{why}, and their intervals leave out its bias.")
    parts.append(
        f"The {level} intervals are Wilson intervals with Student's t and a jackknife variance clustered by article, "
        "and are not adjusted for multiple comparisons."
    )
    if findings.differences is not None:
        parts.append("Intervals for differences combine those of the two groups by Newcombe's square-and-add method.")
    return " ".join(parts)


def _agreement(findings: Findings) -> list[str]:
    def span(rows: list[dict[str, float]], key: str) -> str:
        values = sorted(row[key] for row in rows if row[key] is not None)
        return " to ".join(dict.fromkeys(f"{value:.2f}" for value in values[:1] + values[-1:])) or "undefined"

    files = len(findings.study.sample.codings) if findings.study.sample else 0
    tagger, coders = findings.agreements[:files], findings.agreements[files:]
    parts = [
        f"On the checked sentences the classifier's micro F1 was {span(tagger, 'micro_f1')}, its macro F1 "
        f"{span(tagger, 'macro_f1')} and Cohen's kappa {span(tagger, 'kappa')}."
    ]
    if coders:
        parts.append(f"Between coders, Cohen's kappa was {span(coders, 'kappa')}.")
    return parts

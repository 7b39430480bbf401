"""What `shares` finds: the table, the difference of two groups, the agreement, and what a reader must be told."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .comparison import differences
from .correction import FEWEST_CHECKED
from .estimators import articles_to_halve
from .study import GroupShares, Study

logger = logging.getLogger(__name__)

_COLUMNS = ("label", "articles", "sentences", "share", "low", "high", "method")
_MOST_NAMED = 10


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
        from .agreement import agreements  # scikit-learn takes a second to import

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

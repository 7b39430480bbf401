"""This module words the cautions and the advice that stand beside the figures."""

from collections.abc import Iterator, Sequence

from ..groups import Groups
from .estimators import MIN_CHECKED_ARTICLES, MIN_EFFECTIVE_ARTICLES, sample_size_factor
from .study import Checking, GroupShares, Study

_MAX_NAMED = 10


def cautions_for(study: Study, groups: Groups, results: Sequence[GroupShares]) -> Iterator[str]:
    """Yield warnings about shares that are not corrected, or are less certain than the sample's size suggests."""

    def named(chosen: list[GroupShares], detail: str) -> str:
        names = [f"{groups.name(one.group)} ({detail.format(one)})" for one in chosen[:_MAX_NAMED]]
        return "; ".join(names) + (f"; and {len(chosen) - _MAX_NAMED:,} more" if len(chosen) > _MAX_NAMED else "")

    bias = "count the model's labels, and have no interval, since the model's bias can be many points"
    if study.checking is None:
        yield f"These shares {bias}. Correct them with a sample and --checked."
        return
    if few := [
        one for one in results if not one.corrected and (one.checked < MIN_CHECKED_ARTICLES or not one.uncovered)
    ]:
        yield (
            f"Too few checked articles to correct {len(few):,} of {len(results):,} groups, which need "
            f"{MIN_CHECKED_ARTICLES} each: {named(few, '{.checked} checked')}. Their shares {bias}."
        )
    gaps = [one for one in results if one.uncovered and one.checked >= MIN_CHECKED_ARTICLES]
    for is_corrected, outcome in ((False, "Not corrected"), (True, "Corrected with wider intervals")):
        if chosen := [one for one in gaps if bool(one.corrected) == is_corrected]:
            listed = named(chosen, f"{{.uncovered:.1%}} of the {study.tagged.unit}s")
            yield f"{outcome}, since some strata have no checked article: {listed}."
    if thin := [one for one in results if one.corrected and one.corrected.effective < MIN_EFFECTIVE_ARTICLES]:
        sizes = named(thin, "{.corrected.effective:.0f}")
        yield f"Some groups have a very small effective sample size, in articles: {sizes}."
    yield from _training_cautions(study, study.checking)
    yield from study.checking.codings.cautions
    yield from study.checking.weights.cautions


def _training_cautions(study: Study, checking: Checking) -> Iterator[str]:
    """Yield warnings about samples that the model may have learnt from."""
    weights, files = checking.weights, " and ".join(checking.weights.unassisted_files)
    if files and study.labeller.knows_training_articles:
        yield f"Articles of {files} trained the model, so their labels count towards the shares without its help."
    elif files:
        yield (
            f"It is not known whether the model has learnt from {files}, so those labels count towards the shares "
            f"without its help. A sample that is drawn from {study.tagged.name} gets that help."
        )
    if undercoverage := weights.undercoverage @ study.tagged.sizes / len(study.tagged.article):
        yield (
            "A sample of an earlier release passed over the articles that had trained its model. The intervals allow "
            f"for any labels in the {undercoverage:.1%} of the archive that it does not stand for. A new sample by "
            "itself stands for all of it."
        )


def advice_for(study: Study, groups: Groups, results: Sequence[GroupShares]) -> Iterator[str]:
    """Yield, for each corrected group, how much more checking would halve its intervals."""
    for one in results:
        if one.corrected and (done := one.checked_sentences) < one.sentences:
            variance = (one.corrected.influence**2).sum()
            needed = done * sample_size_factor(variance, one.corrected.floor.sum(), variance / 4)
            outcome = f"even checking all {one.sentences:,} would not"
            if needed < one.sentences:
                outcome = f"about {round(needed - done, -1):,.0f} more would"
            checked = f"{done:,} {study.tagged.unit}s checked"
            yield f"For {groups.name(one.group)}, with {checked}, {outcome} halve the intervals."

"""What is said beside the figures: the cautions and the advice."""

from collections.abc import Iterator, Sequence

from ..estimators import FEWEST_CHECKED, FEWEST_EFFECTIVE, enlargement
from ..groups import Groups
from .study import Checking, GroupShares, Study

_MOST_NAMED = 10


def cautions_for(study: Study, groups: Groups, results: Sequence[GroupShares]) -> Iterator[str]:
    """Say which shares are not corrected, or are less certain than their sample's size suggests."""

    def named(chosen: list[GroupShares], detail: str) -> str:
        names = [f"{groups.name(one.group)} ({detail.format(one)})" for one in chosen[:_MOST_NAMED]]
        return "; ".join(names) + (f"; and {len(chosen) - _MOST_NAMED:,} more" if len(chosen) > _MOST_NAMED else "")

    bias = "count the model's labels, and have no interval, since the model's bias can be many points"
    if study.checking is None:
        yield f"These shares {bias}. Correct them with a sample and --checked."
        return
    if few := [one for one in results if not one.corrected and (one.checked < FEWEST_CHECKED or not one.uncovered)]:
        yield (
            f"Too few checked articles to correct {len(few):,} of {len(results):,} groups, which need "
            f"{FEWEST_CHECKED} each: {named(few, '{.checked} checked')}. Their shares {bias}."
        )
    gaps = [one for one in results if one.uncovered and one.checked >= FEWEST_CHECKED]
    for is_corrected, outcome in ((False, "Not corrected"), (True, "Corrected with wider intervals")):
        if chosen := [one for one in gaps if bool(one.corrected) == is_corrected]:
            listed = named(chosen, f"{{.uncovered:.1%}} of the {study.tagged.unit}s")
            yield f"{outcome}, since some strata have no checked article: {listed}."
    if thin := [one for one in results if one.corrected and one.corrected.effective < FEWEST_EFFECTIVE]:
        yield f"Some shares rest on very few articles in effect: {named(thin, '{.corrected.effective:.0f}')}."
    yield from _training_cautions(study, study.checking)
    yield from study.checking.codings.cautions
    yield from study.checking.weights.cautions


def _training_cautions(study: Study, checking: Checking) -> Iterator[str]:
    weights, files = checking.weights, " and ".join(checking.weights.unassisted_files)
    if files and study.labeller.knows_training_articles:
        yield f"Articles of {files} trained the model, so their labels count towards the shares without its help."
    elif files:
        yield (
            f"It is not known whether the model has learnt from {files}, so those labels count towards the shares "
            f"without its help. A sample that is drawn from {study.tagged.name} gets that help."
        )
    if passed_over := weights.passed_over @ study.tagged.sizes / len(study.tagged.article):
        yield (
            "A sample of an earlier release passed over the articles that had trained its model. The intervals allow "
            f"for any labels in the {passed_over:.1%} of the archive that it does not stand for. A new sample by "
            "itself stands for all of it."
        )


def advice_for(study: Study, groups: Groups, results: Sequence[GroupShares]) -> Iterator[str]:
    """Say for each corrected group how much more checking would halve its intervals."""
    for one in results:
        if one.corrected and (done := one.checked_sentences) < one.sentences:
            variance = (one.corrected.influence**2).sum()
            needed = done * enlargement(variance, one.corrected.floor.sum(), variance / 4)
            outcome = f"even checking all {one.sentences:,} would not"
            if needed < one.sentences:
                outcome = f"about {round(needed - done, -1):,.0f} more would"
            checked = f"{done:,} {study.tagged.unit}s checked"
            yield f"For {groups.name(one.group)}, with {checked}, {outcome} halve the intervals."

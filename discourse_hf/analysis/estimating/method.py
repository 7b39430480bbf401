"""This module writes the paragraph on the method, which can be pasted into a paper as it is."""

from collections.abc import Iterable, Iterator, Sequence

from ... import __version__
from ..groups import column_in_words
from .reliability import ADJUDICATED, TAGGER, Agreement, Reliability
from .study import Checking, GroupShares, Study


def method_paragraph(
    study: Study,
    results: Sequence[GroupShares],
    further: Sequence[GroupShares],
    reliability: Reliability,
    *,
    rows: str,
    compared: bool,
) -> str:
    """Describe how the `results` were estimated.

    `further` are any shares that the HTML page shows in addition to the `results`.
    """
    parts, checking = list(_describe_labelling(study)), study.checking
    if checking:
        parts += [
            *_describe_sampling(study, checking),
            *_describe_scores(study, checking, reliability),
            *_describe_coders(study, checking, reliability),
        ]
    if rows == "sentences":
        return " ".join(parts)
    is_any_corrected = any(result.corrected for result in (*results, *further))
    if checking and is_any_corrected:
        parts += _describe_correction(study, checking)
        parts += [_PER_ARTICLE] if rows == "articles" else _describe_intervals(study, checking, compared)
    if uncorrected := sum(not result.corrected for result in results):
        which = f"{uncorrected:,} of the {len(results):,} groups reported had too few checked articles; their"
        parts.append(
            f"{which if is_any_corrected else 'The'} shares count the {_labeller_noun(study)}'s labels, uncorrected, "
            "and have no interval."
        )
    return " ".join(parts)


_PER_ARTICLE = (
    "Each article's outcome is its predicted share plus the weighted error on its checked sentences, as in "
    "design-based supervised learning (Egami et al. 2023, arXiv:2306.04746)."
)


def _labeller_noun(study: Study) -> str:
    return "language model" if study.labeller.prompt_digest else "classifier"


def _has_articles(study: Study) -> bool:
    """Return whether the labels belong to parts of articles, such as sentences.

    This is false for labels of whole documents, and for a table of separate pairs.
    """
    return study.tagged.unit == "sentence" or bool(study.tagged.sizes.max() > 1)


def _describe_labelling(study: Study) -> Iterator[str]:
    tagged, outcomes, labeller, unit = study.tagged, study.outcomes, study.labeller, study.tagged.unit
    kind = "language model" if labeller.prompt_digest else f"{'relation' if unit == 'pair' else unit} classifier"
    who = f"The {kind} {labeller.name!r}" if labeller.name else f"A {kind}"
    if labeller.prompt_digest:
        who += f", with the prompt whose digest is {labeller.prompt_digest},"
    what = f"{len(tagged.article):,} {unit}s" + (
        f" in {len(tagged.articles):,} articles" if _has_articles(study) else ""
    )
    heads = [tags.head for tags in tagged.tags]
    given = " and ".join(f"{'any number' if head.multilabel else 'one'} of {len(head.labels)} labels" for head in heads)
    if unlabelled := int(tagged.unlabelled.sum()):
        yield (
            f"{who} was asked to give each of {what} {given}. It gave no usable label to {unlabelled:,} of them, which "
            "are part of a corrected share and are left out of an uncorrected one."
        )
    else:
        yield f"{who} gave each of {what} {given}."
    yield (
        f"A share is the proportion of a group's {unit}s that have a label; shares were estimated with discourse_hf "
        f"{__version__}."
    )
    yield from (f"The label {name} joins {' and '.join(labels)}." for name, labels in outcomes.merged.items())
    if outcomes.without:
        yield f"{unit.capitalize()}s labelled {' or '.join(outcomes.without)} were left out of the totals."


def _describe_sampling(study: Study, checking: Checking) -> Iterator[str]:
    weights, units, labeller = checking.weights, f"{study.tagged.unit}s", _labeller_noun(study)
    if not len(owners := study.tagged.excerpt["article"][weights.final > 0]):
        return
    if not weights.per_article or not _has_articles(study):
        drawn = f"{len(owners):,} {units}, drawn singly"
    else:
        how = "which were checked whole"
        if spaced := weights.per_article - {0}:
            how = f"drawn in proportion to their length, with {max(spaced)} evenly spaced {units} from each"
            how += ", or drawn with equal chances and checked whole" if 0 in weights.per_article else ""
        drawn = f"{owners.nunique():,} articles ({len(owners):,} {units}), {how}"
    if strata := [" and ".join(map(column_in_words, columns)) for columns in weights.strata if columns]:
        drawn += f", {'partly ' if () in weights.strata else ''}stratified by {' or by '.join(strata)}"
    yield f"We checked a random sample of {drawn}."
    if True in checking.shows_guess or None not in checking.shows_guess:
        yield f"The sample {'showed' if True in checking.shows_guess else 'did not show'} the {labeller}'s labels."
    if trained := int(study.tagged.trained.sum()):
        yield f"The {trained:,} articles that had trained the {labeller} are part of the shares."


def _describe_scores(study: Study, checking: Checking, reliability: Reliability) -> Iterator[str]:
    def scored(agreements: Sequence[Agreement]) -> str:
        rows = [row for row in agreements if row["first"] == TAGGER]
        rows = [row for row in rows if row["second"] == ADJUDICATED] or rows
        return (
            f"micro F1 was {_format_range((row['micro_f1'] for row in rows), '{:.1%}')}, its macro F1 "
            f"{_format_range((row['macro_f1'] for row in rows), '{:.1%}')} and Cohen's kappa "
            f"{_format_range((row['kappa'] for row in rows), '{:z.2f}')}"
        )

    if not any(row["first"] == TAGGER for row in reliability.agreements):
        return
    where = f"On the checked {study.tagged.unit}s"
    if study.tagged.unlabelled.any():
        where += " that it had labelled"
    if not checking.unseen[checking.weights.final > 0].all():
        where += ", outside the articles that it may have learnt from,"
    sizes = " by ".join(str(len(tags.head.labels)) for tags in study.tagged.tags)
    yield f"{where} the {_labeller_noun(study)}'s {scored(reliability.of_own_labels)}, over its {sizes} labels."
    if study.outcomes.merged or study.outcomes.without:
        count = len(study.outcomes.labels)
        yield f"Over the {count} labels whose shares are reported, its {scored(reliability.agreements)}."
    if reliability.by_group is not None and len(reliability.by_group) > 1:
        accuracy = _format_range(reliability.by_group["accuracy"], "{:.1%}")
        yield f"Its accuracy on the reported labels was {accuracy}, depending on the group."


def _describe_coders(study: Study, checking: Checking, reliability: Reliability) -> Iterator[str]:
    codings, unit = checking.codings, study.tagged.unit
    if len(codings.coders) < 2:
        return
    if not codings.adjudicated_count:
        yield f"There were {len(codings.coders)} coders, whose labels for the same {unit} were averaged."
    else:
        rest = f", and their labels for {codings.disputed.sum():,} more were averaged" if codings.disputed.any() else ""
        yield (
            f"There were {len(codings.coders)} coders. Their disagreements on {codings.adjudicated_count:,} {unit}s "
            f"were adjudicated{rest}."
        )
    if pairs := [row for row in reliability.agreements if row["first"] != TAGGER]:
        kappa = _format_range((row["kappa"] for row in pairs), "{:z.2f}")
        alpha = _format_range([reliability.alpha], "{:z.2f}")
        yield (
            f"Between coders, Cohen's kappa was {kappa} and Krippendorff's alpha {alpha}, over the reported labels, on "
            f"the {reliability.shared:,} {unit}s that more than one had labelled."
        )


def _describe_correction(study: Study, checking: Checking) -> Iterator[str]:
    weights, labeller, units = checking.weights, _labeller_noun(study), f"{study.tagged.unit}s"
    weighted = f"its own checked {units}, weighted by the inverse of their probability of being drawn"
    learnt = "had trained" if study.labeller.knows_training_articles else "may have trained"
    if not weights.assisted.any():
        yield (
            f"Since the sample {learnt} the {labeller}, the {labeller}'s output was not used: each group's shares are "
            f"ratio estimates from {weighted}."
        )
        return
    basis = "labels" if study.tagged.tags[0].scores is None else "probabilities"
    yield (
        f"Shares were corrected for the {labeller}'s errors by prediction-powered inference with power tuning "
        f"(Angelopoulos, Duchi and Zrnic 2023, arXiv:2311.01453), applied to its {basis} as a ratio estimator. Each "
        f"group was corrected from {weighted}."
    )
    if weights.unassisted_files:
        yield f"Checked {units} that {learnt} the {labeller} entered the estimate without its predictions."


def _describe_intervals(study: Study, checking: Checking, compared: bool) -> Iterator[str]:
    clustered = " clustered by article" if _has_articles(study) else ""
    yield (
        f"The {100 * study.confidence:g}% intervals are Wilson intervals with Student's t and a robust (HC3) "
        f"variance{clustered}, and are not adjusted for multiple comparisons."
    )
    if 0 in checking.weights.per_article and checking.weights.assisted.any() and _has_articles(study):
        yield (
            f"Where the {_labeller_noun(study)}'s output varied more among a group's articles than among its checked "
            "ones, the variance was multiplied by that ratio, up to four."
        )
    if checking.weights.undercoverage.any():
        yield "The intervals were widened to allow for any labels in the articles that the sample had passed over."
    if compared:
        yield "Intervals for differences combine those of the two groups by Newcombe's square-and-add method."


def _format_range(values: Iterable[float | None], pattern: str) -> str:
    """Format the range of some values, or a single value if both ends look the same."""
    known = sorted(value for value in values if value is not None)
    return " to ".join(dict.fromkeys(map(pattern.format, known[:1] + known[-1:]))) or "undefined"

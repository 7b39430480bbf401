"""The paragraph on the method, for a paper."""

from .. import __version__
from .correction import FEWEST_CHECKED
from .findings import Findings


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

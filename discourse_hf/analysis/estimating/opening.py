"""This module reads an archive and its checked files, and joins them into a `Study`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...reading.cells import label_name
from ...results.checked import encoding_for
from ...results.checked_labels import CheckedFile
from ...results.codebook import Codebook
from ...results.tagged import choose_heads
from ...results.tagged_files import Source, name_of, read_pieces
from ...results.tagged_reading import read_tagged
from ...results.tags import Tags
from ..drawing.designs import random_samples, strata_columns, strata_of, with_design
from ..groups import columns_for
from ..label_source import check_labels, labeller_of, with_codebook
from .coders import offered_codebook
from .outcomes import Merges, Outcomes
from .study import Study


def open_study(
    source: Source,
    files: Sequence[CheckedFile],
    *,
    by: Sequence[str],
    task: str | None,
    cross: Sequence[str],
    codebook: Codebook | None,
    merge: Merges,
    without: Sequence[str],
    design: str | None,
    model: str | None,
    confidence: float,
    date_format: str | None,
    encoding: str | None,
) -> Study:
    """Read an archive, and join the checked files to it. `by` names the columns that the caller will group by."""
    files = with_design(files, design)
    samples = random_samples(files)
    labels = codebook.labels if codebook else samples[0].codebooks[0].labels if samples else ()
    tagged = read_tagged(
        read_pieces(source, None, encoding_for(source, encoding)),
        name_of(source),
        partial(choose_heads, task=task, cross=cross, labels=labels),
        columns=columns_for([*by, *strata_columns(samples)]),
        excerpt={article.key for file in files for article in file.articles},
    )
    labeller = labeller_of(source, tagged)
    heads = [_with_coders_labels(tags, samples, is_first=at == 0) for at, tags in enumerate(tagged.tags)]
    if codebook := codebook or labeller.codebook:
        heads[0] = with_codebook(heads[0], codebook, tagged.name)
        labeller = replace(labeller, codebook=codebook, meanings={**labeller.meanings, **codebook.meanings})
    tagged = replace(tagged, tags=heads)
    check_labels(tagged)
    study = Study(
        tagged=tagged,
        labeller=replace(labeller, name=model or labeller.name),
        outcomes=Outcomes([tags.head for tags in tagged.tags], merge, without),
        confidence=confidence,
    )
    if not files:
        return study
    drawn_singly = (design or "").startswith("sentences")
    return study.with_samples(files, strata_of(tagged, samples, date_format), drawn_singly=drawn_singly)


def _with_coders_labels(tags: Tags, files: Sequence[CheckedFile], *, is_first: bool) -> Tags:
    """Set the label list of predictions that have no scores to the labels that the coders could choose from.

    The predictions alone do not give the whole list, since some labels may never have been predicted.
    """
    codebooks = [(file, codebook) for file in files if (codebook := offered_codebook(file, tags.head, is_first))]
    if offered := [label for _, codebook in codebooks for label in codebook.labels]:
        return tags.with_labels(list({label_name(label): label for label in offered}.values()))
    given = {label for file, codebook in codebooks for label in file.labels_given(codebook.name)}
    return tags.with_labels(sorted({*tags.head.labels, *given})) if given else tags

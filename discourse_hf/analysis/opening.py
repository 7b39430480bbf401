"""Reads an archive and its checked files, and joins them into a study."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..models.errors import UserError
from ..reading.cells import label_name
from ..results.checked import encoding_for
from ..results.checked_labels import CheckedFile
from ..results.codebook import Codebook
from ..results.tagged import Tagged, choose_heads, read_tagged
from ..results.tagged_files import Source, name_of, read_pieces
from ..results.tags import Tags
from .coders import book_for
from .designs import random_samples, strata_columns, strata_of, with_design
from .groups import columns_for
from .labeller import labeller_of
from .outcomes import Merges, Outcomes
from .study import Study

# With more unknown labels than this, the table and the codebook are taken to have different schemes.
_MOST_UNKNOWN = 0.5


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
    labels = codebook.labels if codebook else samples[0].books[0].labels if samples else ()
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


def with_codebook(tags: Tags, codebook: Codebook, source: str) -> Tags:
    """Give a labeller without scores the codebook's labels. One with scores must have them already."""
    if tags.scores is not None and {*map(label_name, tags.head.labels)} != {*codebook.labels}:
        raise UserError(f"{source} has other labels than the codebook. Leave out --labels, or name another --task.")
    return tags.with_labels(codebook.labels)


def check_labels(tagged: Tagged) -> None:
    """Refuse an archive that has no labels at all, or mostly those of another scheme."""
    for tags in tagged.tags:
        count, place, cell = tags.unknown()
        if count > _MOST_UNKNOWN * len(tagged.article):
            raise UserError(
                f"{place}: {cell!r:.60} is not among the labels {', '.join(tags.head.labels)}, and neither are those "
                f"of {count - 1:,} more rows. Give the sample or the codebook that has this table's labels."
            )
        if not tags.head.labels:
            raise UserError(f"{tagged.name} has no label in its column {tags.head.label_column}. Label it first.")


def _with_coders_labels(tags: Tags, files: Sequence[CheckedFile], *, is_first: bool) -> Tags:
    """Give a labeller without scores the labels that the coders could choose. It may never have given some of them."""
    books = [(file, book) for file in files if (book := book_for(file, tags.head, is_first))]
    if offered := [label for _, book in books for label in book.labels]:
        return tags.with_labels(list({label_name(label): label for label in offered}.values()))
    given = {label for file, book in books for label in file.labels_given(book.name)}
    return tags.with_labels(sorted({*tags.head.labels, *given})) if given else tags

"""This module identifies the model that labelled an archive, and finds whether it can have learnt from a sample."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..models.errors import UserError
from ..reading.cells import label_name
from ..results.codebook import Codebook
from ..results.run_record import RunRecord
from ..results.tagged import Tagged
from ..results.tagged_files import Source, run_of, unfinished_remark
from ..results.tags import Tags

# With more unknown labels than this, the table and the codebook are taken to have different schemes.
_MAX_UNKNOWN = 0.5


@dataclass(frozen=True, kw_only=True)
class Labeller:
    """The model behind an archive's labels.

    Attributes:
        name: Its name, where the run's record or the user gives one.
        identity: A digest of a user's own model. It is empty for a labeller that cannot have learnt from the archive.
        knows_training_articles: Whether every article that trained it is marked in the archive.
        prompt_digest: For a language model, the digest of its prompt.
        meanings: What its labels mean, where the record or a codebook says.
        codebook: For a language model, the codebook that it was given.
        remarks: What a reader should know about the run that wrote the labels.
    """

    name: str | None = None
    identity: str = ""
    knows_training_articles: bool = True
    prompt_digest: str | None = None
    meanings: Mapping[str, str] = field(default_factory=dict)
    codebook: Codebook | None = None
    remarks: Sequence[str] = ()


def labeller_of(source: Source, archive: Tagged) -> Labeller:
    """Identify the labeller by the record of its run, or else by the marks of training articles in its table."""
    record, remarks = run_of(source), list(filter(None, [unfinished_remark(source)]))
    has_marks = archive.trained.any()
    if record is None:
        return Labeller(identity=_digest_of_predictions(archive) if has_marks else "", remarks=remarks)
    model, is_users = record.model, record.model.origin == "user"
    # An edited file may hold another model's labels, so its record names nobody. It can still give cause for care.
    recorded = model.digest if is_users else ""
    identity = _digest_of_predictions(archive) if record.is_edited and has_marks else recorded
    return Labeller(
        name=None if record.is_edited else model.name,
        identity=identity,
        knows_training_articles=model.knows_training_documents or not is_users,
        prompt_digest=None if record.is_edited else model.prompt_digest,
        meanings={label: text for head in record.tasks[::-1] for label, text in head.get("meanings", {}).items()},
        codebook=_codebook_in(record, archive),
        remarks=remarks,
    )


def with_codebook(tags: Tags, codebook: Codebook, source: str) -> Tags:
    """Set the label list of the predictions to that of the codebook.

    Predictions with scores already have a label list, and are refused if it differs.
    """
    if tags.scores is not None and {*map(label_name, tags.head.labels)} != {*codebook.labels}:
        raise UserError(f"{source} has other labels than the codebook. Leave out --labels, or name another --task.")
    return tags.with_labels(codebook.labels)


def check_labels(tagged: Tagged) -> None:
    """Refuse an archive that has no labels at all, or mostly those of another scheme."""
    for tags in tagged.tags:
        count, place, cell = tags.unknown()
        if count > _MAX_UNKNOWN * len(tagged.article):
            raise UserError(
                f"{place}: {cell!r:.60} is not among the labels {', '.join(tags.head.labels)}, and neither are those "
                f"of {count - 1:,} more rows. Give the sample or the codebook that has this table's labels."
            )
        if not tags.head.labels:
            raise UserError(f"{tagged.name} has no label in its column {tags.head.label_column}. Label it first.")


def _codebook_in(record: RunRecord, archive: Tagged) -> Codebook | None:
    """Return the codebook of a language model's run, if the archive still has that run's labels."""
    if record.model.origin != "language_model" or not archive.tags:
        return None
    head = record.tasks[0]
    stored = settings if isinstance(settings := record.settings.get("codebook"), dict) else {}
    if not {*archive.tags[0].head.labels} <= {*head["labels"]}:
        return None
    return Codebook(
        labels=tuple(head["labels"]),
        multilabel=head["type"] == "multilabel",
        meanings=head.get("meanings", {}),
        examples={label: tuple(examples) for label, examples in stored.get("examples", {}).items()},
        rules=tuple(stored.get("rules", ())),
    )


def _digest_of_predictions(archive: Tagged) -> str:
    """Identify a model by the labels that it gave and the articles that trained it, in any format and order."""
    order = np.argsort(archive.articles["key"].to_numpy())
    digest = hashlib.blake2b(archive.trained[order].tobytes(), digest_size=8)
    for tags in archive.tags[:1]:
        for column in tags.chosen.T:
            digest.update(np.bincount(archive.article, column * archive.number)[order].astype("<i8").tobytes())
    return digest.hexdigest()

"""This module holds a model's record of the documents and pairs that it was trained on.

The record can confirm a guess at a training text. It therefore has a file of its own, which is never pushed.
"""

import base64
import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from .copies import CopyIndex, Sketch
from .digests import OPENING_LETTERS, article_digests, letters_of
from .errors import UserError
from .rows import Row, as_document, is_document

# transformers' own Trainer uploads its whole output folder, except for names that start with an underscore.
RECORD_FILE = "_training_record.json"
_RECORD_VERSION = 1
_WARNING = "This file can confirm a guess at a training text. Share it only with those who may read those texts."


class TrainingRecord:
    """A record of the texts whose labels a model has learnt.

    ```python
    model.training_record.add(training_rows)
    model.training_record.has_learnt({"sentences": ["The bridge closed.", "Repairs may take a year."]})
    ```

    A row is a mapping with `sentences`, or with `arg1` and `arg2`.

    Attributes:
        is_known: Whether the record is complete. It is not if the model, or one that it started from, came from the Hub
            or from an earlier release, or was trained without a call of `add`.
        is_bundled: Whether the model is one of the package's own, which have learnt from public corpora alone.
    """

    def __init__(self, *, is_known: bool = True, opening_digests: Iterable[str] = ()) -> None:
        self.is_known = is_known
        self.is_bundled = False
        self._sketches: dict[str, Sketch] = {}
        # Earlier releases kept only these digests of a document, under `trained_on` in config.json.
        self._opening_digests = set(opening_digests)
        self._validation_digests: set[str] = set()
        self._index: CopyIndex | None = None
        self._has_added_rows = False

    def __bool__(self) -> bool:
        """Say whether the record can recognise any text."""
        return bool(self._sketches or self._validation_digests or self._opening_digests)

    def add(self, rows: Iterable[Row], *, exact: bool = False) -> None:
        """Record rows that the model is about to learn from.

        With `exact`, a text takes a few bytes, and only copies with the very same letters are recognised.
        """
        for sketch in map(Sketch.of, rows):
            self._keep(Sketch(sketch.digest, sketch.fingerprints[:0]) if exact else sketch)
        self.is_bundled, self._has_added_rows = False, True

    def add_validation(self, rows: Iterable[Row]) -> None:
        """Record rows that choose the model's epoch, thresholds or temperature, and that it does not train on."""
        self._validation_digests.update(Sketch.of(row).digest for row in rows)
        self.is_bundled = False

    def update(self, other: "TrainingRecord") -> None:
        """Take over the record of another model, such as a teacher, which passes on what it has learnt."""
        for sketch in other._sketches.values():
            self._keep(sketch)
        self._validation_digests |= other._validation_digests
        self._opening_digests |= other._opening_digests
        self.is_known, self.is_bundled = self.is_known and other.is_known, False

    def note_training_step(self) -> None:
        """Mark the record as incomplete if the model is being trained on rows that were not recorded with `add`."""
        if not self._has_added_rows:
            self.is_known = self.is_bundled = False

    def _keep(self, sketch: Sketch) -> None:
        if len(sketch.fingerprints) or sketch.digest not in self._sketches:
            self._sketches[sketch.digest] = sketch
            self._index = None

    def has_learnt(self, row: Row) -> bool:
        """Say whether the row is a copy of a training text."""
        if self._has_sketch_of(row):
            return True
        digests = self._known_opening(row)
        # One digest of a longer text covers only its first 200 letters, which may be a standard notice.
        return len(digests) == 2 or (len(digests) == 1 and len(_letters(row)) < OPENING_LETTERS)

    def has_seen(self, row: Row) -> bool:
        """Say whether the row's labels have had any effect on the model, in training or in validation."""
        was_validated = bool(self._validation_digests) and Sketch.of(row).digest in self._validation_digests
        return was_validated or self.has_learnt(row)

    def learnt_among(self, rows: Iterable[Row], *, is_validation_split: bool = False) -> list[bool]:
        """Return for each row whether it is a copy of a training text, and so must be left out of a score.

        Earlier releases recorded only the digests of each document's opening. For their models this is more exact than
        `has_learnt`, since it ignores an opening that different rows share, such as a standard notice. Those releases
        also recorded their validation documents, so their digests are ignored for a corpus's own validation split.
        """
        rows = list(rows)
        openings = [() if is_validation_split else self._known_opening(row) for row in rows]
        texts = {(opening, _letters(row)) for opening, row in zip(openings, rows, strict=True) if opening}
        holders = Counter(opening for opening, _ in texts)
        return [self._has_sketch_of(row) or holders[opening] == 1 for opening, row in zip(openings, rows, strict=True)]

    def _has_sketch_of(self, row: Row) -> bool:
        if not self._sketches:
            return False
        if self._index is None:
            self._index = CopyIndex(self._sketches.values())
        return bool(self._index.copies_of(Sketch.of(row)))

    def _known_opening(self, row: Row) -> Sequence[str]:
        """Return the digests of a document's opening if an earlier release recorded all of them, and otherwise ()."""
        if not self._opening_digests or not is_document(row):
            return ()
        digests = tuple(article_digests(row["sentences"]))
        return digests if self._opening_digests.issuperset(digests) else ()

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the record into a model's folder, in place of any that is there."""
        path = Path(folder, RECORD_FILE)
        if not (self or self.is_known):
            path.unlink(missing_ok=True)
            return
        stored = {
            "warning": _WARNING,
            "format_version": _RECORD_VERSION,
            "is_known": self.is_known,
            "is_bundled": self.is_bundled,
            "opening_digests": sorted(self._opening_digests),
            "validation_digests": sorted(self._validation_digests),
            "texts": {
                digest: base64.b64encode(sketch.fingerprints.astype("<u4").tobytes()).decode()
                for digest, sketch in sorted(self._sketches.items())
            },
        }
        path.write_text(json.dumps(stored) + "\n", encoding="utf-8")
        if self and not self.is_bundled:
            _ignore_in_uploads(Path(folder))

    @classmethod
    def read(cls, folder: str | os.PathLike[str]) -> Self | None:
        """Return the record in a model's folder, or None if the folder has none."""
        path = Path(folder, RECORD_FILE)
        if not path.is_file():
            return None
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            if stored["format_version"] > _RECORD_VERSION:
                raise UserError("a newer discourse_hf wrote it")
            record = cls(is_known=stored["is_known"], opening_digests=stored["opening_digests"])
            record.is_bundled = stored["is_bundled"]
            record._validation_digests = set(stored["validation_digests"])
            for digest, fingerprints in stored["texts"].items():
                record._keep(Sketch(digest, np.frombuffer(base64.b64decode(fingerprints), "<u4")))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(
                f"{path} cannot be read ({error}). Copy it again, or delete it: the model then no longer recognises "
                "its training texts."
            ) from error
        return record


def _letters(document: Row) -> str:
    return letters_of("".join(as_document(document)["sentences"]))


def _ignore_in_uploads(folder: Path) -> None:
    """List the record in .gitignore, which git and `hf upload` obey when a user publishes the folder with them."""
    path = folder / ".gitignore"
    lines = path.read_bytes().splitlines() if path.is_file() else []
    if RECORD_FILE.encode() not in lines:
        path.write_bytes(b"\n".join([*lines, RECORD_FILE.encode(), b""]))

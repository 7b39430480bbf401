"""This module reads the rhetorical roles in fifty judgments of the Supreme Court of India."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import Provenance
from ..base.download import from_github
from ..own.drafts import Draft
from ..own.sentence_table import Table, TableOptions

_FOLDS = 5


@dataclass(frozen=True, kw_only=True)
class LegalOptions(TableOptions):
    """The options of a table, with the defaults that fit the judgments' files.

    Attributes:
        fold: A fold of cross-validation, from 0 to 4. Every fifth judgment by name is then for testing, and the next
            one for validation. These are not the folds of the authors' script.
    """

    header: bool = False
    text_column: str | None = "1"
    label_column: str | None = "2"
    delimiter: str | None = "\t"
    documents: str | None = "file"
    fold: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fold not in (None, *range(_FOLDS)):
            raise CorpusError(f"fold is {self.fold}; it must be from 0 to {_FOLDS - 1}.")


class LegalRoles(Table):
    """Fifty judgments of the Supreme Court of India, with one of seven rhetorical roles for each sentence.

    The publisher names no splits, so all of it is `train` unless `fold` is given.
    """

    provenance = Provenance(
        title="Rhetorical roles in Indian judgments",
        credit="Bhattacharya, Paul, Ghosh, Ghosh and Wyner (JURIX 2019)",
        homepage="https://github.com/Law-AI/semantic-segmentation",
        terms="Its repository is under the MIT licence.",
        folder="legal_roles",
        downloads=from_github("Law-AI/semantic-segmentation", "16d16b2c9bad824b527d4ffa3e94e029e282b133"),
    )
    options_class = LegalOptions
    options: LegalOptions
    schema_labels = (
        "facts",
        "ruling_by_lower_court",
        "argument",
        "statute",
        "precedent",
        "ratio_of_the_decision",
        "ruling_by_present_court",
    )
    layout = "the folder text, with a file for each judgment and a sentence, a tab and a role on each line"
    own_files = ("data/text/*",)

    def wants(self, file: SourceFile) -> bool:
        return file.suffix == ".txt" and file.path.parent.name == "text"

    def drafts(self) -> Iterator[Draft]:
        for number, draft in enumerate(super().drafts()):
            fold_offset = None if self.options.fold is None else (number - self.options.fold) % _FOLDS
            split = "test" if fold_offset == 0 else "validation" if fold_offset == 1 else "train"
            yield replace(draft, id=PurePosixPath(draft.id).stem, split=split)

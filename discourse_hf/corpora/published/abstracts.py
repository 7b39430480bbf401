"""This module reads three corpora of scientific abstracts. Each is a table with a fixed layout."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...reading.sources import SourceFile
from ..base.builder import Provenance
from ..base.download import from_github
from ..own.drafts import Draft
from ..own.sentence_table import Table, TableOptions

_SPLITS = ("train", "dev", "test")


@dataclass(frozen=True, kw_only=True)
class CsAbstructOptions(TableOptions):
    """The options of `csabstruct`.

    Attributes:
        keep_copies: Whether to keep the held-out abstracts that are also in the training split, as published scores do.
    """

    keep_copies: bool = False


class CsAbstruct(Table):
    """CSAbstruct, a corpus of abstracts from computer science with one of five roles for each sentence.

    Of its 226 test abstracts, 26 are also in its training split, and are left out. Six more are also in its validation
    split.
    """

    provenance = Provenance(
        title="CSAbstruct",
        credit="Cohan, Beltagy, King, Dalvi and Weld (EMNLP 2019)",
        homepage="https://github.com/allenai/sequential_sentence_classification",
        terms="Its repository is under Apache-2.0.",
        folder="csabstruct",
        downloads=from_github(
            "allenai/sequential_sentence_classification",
            "cf5ad6c663550dd8203f148cd703768d9ee86ff4",
            *(f"data/CSAbstruct/{split}.jsonl" for split in _SPLITS),
        ),
    )
    options_class = CsAbstructOptions
    options: CsAbstructOptions
    schema_labels = ("background", "objective", "method", "result", "other")
    layout = "train.jsonl, dev.jsonl and test.jsonl"
    own_files = ("CSAbstruct/*",)

    def wants(self, file: SourceFile) -> bool:
        return file.suffix == ".jsonl"

    def drafts(self) -> Iterator[Draft]:
        drafts = list(super().drafts())
        trained_on = {tuple(draft.sentences) for draft in drafts if draft.split == "train"}
        for draft in drafts:
            if draft.split != "train" and tuple(draft.sentences) in trained_on and not self.options.keep_copies:
                self.skip(f"{draft.split} abstracts that are also in train (keep_copies keeps them)")
            else:
                yield draft


@dataclass(frozen=True, kw_only=True)
class BiorcOptions(TableOptions):
    """The options of a table, with the defaults that fit the files of BIORC800."""

    task_type: str = "multilabel"
    id_column: str | None = "abstract_id"


class Biorc800(Table):
    """BIORC800, a corpus of medical abstracts with one or more of six roles for each sentence."""

    provenance = Provenance(
        title="BIORC800",
        credit="Lan, Zheng, Ming and Kilicoglu (Findings of EMNLP 2024)",
        homepage="https://github.com/ScienceNLP-Lab/LLM-SSC",
        terms="No licence is stated. Cite the authors.",
        folder="biorc800",
        downloads=from_github(
            "ScienceNLP-Lab/LLM-SSC",
            "45cd4933c5bb31f5597ee73a03c4339102a48abe",
            *(f"data_llm/biorc800/{split}.jsonl" for split in _SPLITS),
        ),
    )
    options_class = BiorcOptions
    schema_labels = ("background", "objective", "methods", "results", "conclusions", "other")
    layout = CsAbstruct.layout
    own_files = ("biorc800/*",)

    def wants(self, file: SourceFile) -> bool:
        return file.suffix == ".jsonl"


@dataclass(frozen=True, kw_only=True)
class NictaOptions(TableOptions):
    """The options of a table, with the defaults that fit the files of NICTA-PIBOSO."""

    header: bool = False
    label_column: str | None = "1"
    text_column: str | None = "2"
    documents: str | None = "marker"


class NictaPiboso(Table):
    """NICTA-PIBOSO, a corpus of medical abstracts with one of six roles for each sentence."""

    provenance = Provenance(
        title="NICTA-PIBOSO",
        credit="Kim, Martinez, Cavedon and Yencken (2011); one label a sentence by Jin and Szolovits (EMNLP 2018)",
        homepage="https://github.com/jind11/HSLN-Joint-Sentence-Classification",
        terms="Its repository is under the MIT licence; none is stated for the data.",
        folder="nicta_piboso",
        downloads=from_github(
            "jind11/HSLN-Joint-Sentence-Classification",
            "08f1442d582206ae537d30196c19cfa225f53e89",
            *(f"data/nicta_piboso/{split}_clean.txt" for split in _SPLITS),
        ),
    )
    options_class = NictaOptions
    schema_labels = ("background", "population", "intervention", "outcome", "study_design", "other")
    layout = "train_clean.txt, dev_clean.txt and test_clean.txt"
    own_files = ("nicta_piboso/*",)

    def wants(self, file: SourceFile) -> bool:
        return file.path.name.lower().endswith("_clean.txt")

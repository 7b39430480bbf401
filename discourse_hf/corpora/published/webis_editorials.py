"""Webis-Editorials-16 (the paper's ARG): the kinds of argumentative unit in each sentence."""

from collections.abc import Iterator, Sequence

from ...reading.sources import SourceFile
from ..base.builder import CorpusBuilder, Provenance, split_of
from ..base.download import Download
from ..formats.webis import UNIT_LABELS, parse_editorial
from ..schema import Document

_ARCHIVE = "corpus-webis-editorials-16.zip"
_LABELS = {label: label.replace("-", "_") for label in UNIT_LABELS if label != "other"}
_OUTLETS = ("aljazeera", "foxnews", "guardian")


class WebisEditorials(CorpusBuilder):
    provenance = Provenance(
        title="Webis-Editorials-16",
        credit="Al-Khatib, Wachsmuth, Kiesel, Hagen and Stein (COLING 2016)",
        homepage="https://zenodo.org/records/3254405",
        terms="Its files state none, and CC BY 4.0 is unconfirmed. Cite the authors.",
        folder="webis_editorials",
        downloads=(Download(_ARCHIVE, f"https://zenodo.org/records/3254405/files/{_ARCHIVE}"),),
    )
    task_type = "multilabel"
    layout = f"{_ARCHIVE}, or its folder annotated-txt"

    def labels(self) -> Sequence[str]:
        return list(_LABELS.values())

    def wants(self, file: SourceFile) -> bool:
        folders = file.path.parent.parts
        in_corpus = file.path.parent.name in (*_OUTLETS, "training", "validation", "test")
        return file.path.suffix == ".txt" and in_corpus and not any(f.startswith("unannotated") for f in folders)

    def read(self) -> Iterator[tuple[str, Document]]:
        # The archive holds every editorial twice: filed by outlet, and by split.
        by_outlet = [file for file in self.files if file.path.parent.name in _OUTLETS]
        by_split = [file for file in self.files if file.path.parent.name not in _OUTLETS]
        outlets = {file.read_bytes(): file.path.parent.name for file in by_outlet}
        for file in by_split or by_outlet:
            editorial = parse_editorial(file.read_text(), str(file))
            yield (
                split_of(file),
                Document(
                    id=f"{file.path.parent.name}/{file.path.stem}",
                    headline=editorial.title,
                    sentences=editorial.sentences,
                    labels=[[name for unit, name in _LABELS.items() if unit in units] for units in editorial.labels],
                    paragraph=editorial.paragraph,
                    metadata={"domain": "editorial", "outlet": outlets.get(file.read_bytes(), "")},
                ),
            )

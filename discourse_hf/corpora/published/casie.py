"""CASIE: news with cyber-security event nuggets, an open stand-in for KBP."""

from collections.abc import Iterator

from ...reading.sources import SourceFile
from ..base.builder import Provenance, split_of
from ..base.download import Download
from ..formats.nuggets import parse_casie
from ..labelling.events import EventBuilder
from ..schema import Document

_COMMIT = "2c8beef56d48e8de6599891c6a5e0e5f0d82e20c"
# About one nugget in 27 is recorded a character or two from where it stands.
_SHIFTS = sorted(range(-10, 11), key=abs)


class Casie(EventBuilder):
    provenance = Provenance(
        title="CASIE",
        credit="Satyapanich, Ferraro and Finin (AAAI 2020)",
        homepage="https://github.com/Ebiquity/CASIE",
        terms="No licence is stated. Cite the authors.",
        folder="casie",
        downloads=(Download("casie.zip", f"https://github.com/Ebiquity/CASIE/archive/{_COMMIT}.zip"),),
    )
    layout = "the CASIE repository or its zip, with data/annotation/NUMBER.json"

    def wants(self, file: SourceFile) -> bool:
        return file.path.suffix == ".json" and file.path.stem.isdigit()

    def read(self) -> Iterator[tuple[str, Document]]:
        for file in self.files:
            title, text, nuggets = parse_casie(file.read_text(), str(file))
            placed = [next((n for by in _SHIFTS if (n := nugget.shifted(by)).fits(text)), None) for nugget in nuggets]
            self.skip("nuggets whose text is not near their offsets", placed.count(None))
            document = self.document(file.path.stem, title, text, list(filter(None, placed)), domain="cybersecurity")
            if document.sentences:
                yield split_of(file), document
            else:
                self.skip("documents without text")

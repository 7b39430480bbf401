"""PDTB-t: the temporal relations of PDTB 2 or 3, on sentences."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import CorpusBuilder, from_ldc, split_of
from ..base.sentences import split_text
from ..formats.conll16 import parse_conll16
from ..formats.pdtb2 import Pdtb2Relation, check_spans
from ..formats.pdtb3 import parse_pdtb3
from ..labelling.projection import ProjectionOptions, project, squeeze
from ..labelling.temporal import TEMPORAL_LABELS, Relation, temporal_spans
from ..schema import Document
from .pdtb import CREDIT, PDTB2_SUFFIXES, read_pdtb2, standoff_files, wsj_split

_HEADER = re.compile(r"\A\s*\.START")


class PdtbTemporal(CorpusBuilder):
    provenance = replace(
        from_ldc("Penn Discourse Treebank", CREDIT, "LDC2008T05", "pdtb_temporal"),
        terms="Licensed by the Linguistic Data Consortium (LDC2008T05 or LDC2019T05); not to be shared.",
    )
    task_type = "multilabel"
    options_class = ProjectionOptions
    layout = "PDTB 2 (.pdtb, .pipe, pdtb2.csv or relations.json) or PDTB 3 (gold/), with the raw texts in raw/"

    def labels(self) -> Sequence[str]:
        return TEMPORAL_LABELS

    def wants(self, file: SourceFile) -> bool:
        is_standoff = _is_raw(file) or file.path.parent.parent.name in ("gold", "ann")
        return is_standoff or file.path.suffix in PDTB2_SUFFIXES or file.path.name == "relations.json"

    def read(self) -> Iterator[tuple[str, Document]]:
        standoff = list(standoff_files([file for file in self.files if file.path.suffix not in PDTB2_SUFFIXES]))
        for raw_file, raw, relations in self._version_3(standoff) if standoff else self._version_2():
            name = raw_file.path.stem
            # Offsets count the header, so it is blanked rather than cut.
            text = _HEADER.sub(lambda header: " " * len(header[0]), raw).replace("\u200b", " ")
            split = split_text(text)
            lengths = [len(squeeze(sentence)) for sentence in split.sentences]
            found = project(temporal_spans(relations, text), lengths, self.options.projection)
            labels = [[label for label in TEMPORAL_LABELS if label in labels] for labels in found]
            document = Document(id=name, headline="", labels=list(labels), **vars(split))
            yield wsj_split(name, split_of(raw_file)) or "train", document

    def _version_3(
        self, files: list[tuple[SourceFile, SourceFile]]
    ) -> Iterator[tuple[SourceFile, str, list[Relation]]]:
        for gold, raw_file in files:
            raw = raw_file.read_text(keep_offsets=True)
            relations = parse_pdtb3(gold.read_text(), str(gold), raw_length=len(raw))
            self.skip("rejected relations", sum(relation.rejected for relation in relations))
            yield raw_file, raw, [(relation.senses, (relation.arg1, relation.arg2)) for relation in relations]

    def _version_2(self) -> Iterator[tuple[SourceFile, str, list[Relation]]]:
        by_document: dict[str, list[Pdtb2Relation]] = defaultdict(list)
        shared_task = (
            relation
            for file in self.files
            if file.path.name == "relations.json"
            for relation in parse_conll16(file.read_text(), str(file))
        )
        for relation in list(read_pdtb2(self.files)) or shared_task:
            by_document[relation.document].append(relation)
        raw_files = {file.path.stem: file for file in self.files if _is_raw(file)}
        for name, relations in by_document.items():
            if name not in raw_files:
                raise CorpusError(f"{relations[0].place}: the raw text of {name} is missing. Add it as raw/{name}.")
            raw = raw_files[name].read_text(keep_offsets=True)
            for relation in relations:
                check_spans(relation, raw)
            yield raw_files[name], raw, [(relation.senses, relation.spans) for relation in relations]


def _is_raw(file: SourceFile) -> bool:
    return "raw" in file.path.parts[:-1]

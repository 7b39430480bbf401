"""This module reads RST-DT, and any other folder of RST trees."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

from ...reading.sources import SourceFile
from ..base.builder import CorpusBuilder, from_ldc, own_source, split_of
from ..base.sentences import split_text
from ..formats.rst_trees import RstTree, parse_dis, parse_rs3
from ..labelling.projection import project, squeeze
from ..labelling.rst_classes import CLASS_SETS, RstOptions, tree_spans
from ..schema import Document

# Where a tree is kept in several formats, the first of these is read.
_PARSERS = {".rs4": parse_rs3, ".rs3": parse_rs3, ".dis": parse_dis}
_PARAGRAPH_END = "<P>"
# In tokenised text, the splitter ends a sentence before its closing quotes.
_CLOSERS = "\"'”’)]」』）》"


class Rst(CorpusBuilder):
    """Any folder of RST trees, with their relations as labels of sentences.

    The relation names of RST-DT, of GUM and of Mann and Thompson are all mapped to the multitask paper's classes. Trees
    have no sentences, so the text is split, and a sentence ends only where a discourse unit does. A first unit that is
    attached to nothing is the headline, unless it ends in a full stop.
    """

    provenance = own_source("RST", "rst")
    task_type = "multilabel"
    options_class = RstOptions
    options: RstOptions
    layout = ".dis, .rs3 or .rs4 files"

    def wants(self, file: SourceFile) -> bool:
        return file.suffix in _PARSERS

    def labels(self) -> Sequence[str]:
        if (classes := self.options.classes) in CLASS_SETS:
            return CLASS_SETS[classes]
        return sorted({span.label for file, tree, _ in self._trees for span in tree_spans(tree, str(file), classes)})

    def read(self) -> Iterator[tuple[str, Document]]:
        names = self.labels()
        for file, tree, paragraph in self._trees:
            # Units before the tree are attached to nothing: a headline, and perhaps a byline.
            loose = min((span.first for _, span in tree.spans), default=0)
            groups = sentence_groups(tree.units, [part + min(unit, loose) for unit, part in enumerate(paragraph)])
            first = int(loose > 0 and not tree.units[0].rstrip(_CLOSERS + " ").endswith((".", "。")))
            sentences = [" ".join(tree.units[start:end]) for start, end in groups]
            spans = tree_spans(tree, str(file), self.options.classes)
            found = project(spans, [len(squeeze(sentence)) for sentence in sentences], self.options.projection)
            document = Document(
                id=_document_id(file),
                headline="".join(sentences[:first]),
                sentences=sentences[first:],
                labels=[[name for name in names if name in labels] for labels in found[first:]],
                paragraph=[paragraph[start] - paragraph[first] for start, _ in groups[first:]],
            )
            yield split_of(file), document

    @cached_property
    def _trees(self) -> list[tuple[SourceFile, RstTree, list[int]]]:
        """Return each file with its tree and with the paragraph number of each unit."""
        suffixes: dict[str, set[str]] = {}
        for file in self.files:
            suffixes.setdefault(_document_id(file), set()).add(file.suffix)
        trees = []
        for file in self.files:
            if file.suffix != next(filter(suffixes[_document_id(file)].__contains__, _PARSERS)):
                self.skip("copies of a tree in another format")
                continue
            tree = _PARSERS[file.suffix](file.read_text(), str(file))
            units = [" ".join(unit.replace(_PARAGRAPH_END, " ").split()) for unit in tree.units]
            if not "".join(units).strip("_ "):
                self.skip("documents whose text is missing or masked with underscores")
                continue
            paragraph = list(accumulate((_PARAGRAPH_END in unit for unit in tree.units[:-1]), initial=0))
            trees.append((file, RstTree(units, tree.spans), paragraph))
        return trees


class RstDt(Rst):
    """The RST Discourse Treebank, which is the multitask paper's RST.

    It is read as `rst` is, without its doubly annotated copies.
    """

    provenance = from_ldc("RST Discourse Treebank", "Carlson, Marcu and Okurowski", "LDC2002T07", "rst_dt")
    layout = "RSTtrees-WSJ-main-1.0, with .dis files in TRAINING and TEST"

    def wants(self, file: SourceFile) -> bool:
        return file.suffix == ".dis" and not any("WSJ-double" in part for part in file.path.parts)


def _document_id(file: SourceFile) -> str:
    return file.path.stem.removesuffix(".out")


def sentence_groups(units: Sequence[str], paragraph: Sequence[int]) -> list[tuple[int, int]]:
    """Group discourse units into sentences, and return each sentence's range of units, with an exclusive end.

    A sentence ends only where a unit does.
    """
    gaps = ["\n\n" if this != following else " " for this, following in pairwise(paragraph)] + [""]
    text = "".join(unit + gap for unit, gap in zip(units, gaps, strict=True))
    ends = {end for _, end in split_text(text).offsets}
    bounds, position = [0], 0
    for number, (unit, gap) in enumerate(zip(units, gaps, strict=True), 1):
        bare = len(unit.rstrip(_CLOSERS + " "))
        if gap != " " or not ends.isdisjoint(range(position + max(bare, 1), position + len(unit) + 1)):
            bounds.append(number)
        position += len(unit) + len(gap)
    return list(pairwise(bounds))

"""This module reads PolNeAR, political news in which content that is attributed to a source is marked."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import CorpusBuilder, Provenance, split_of
from ..base.download import from_github
from ..base.sentences import split_text
from ..formats.standoff import Mark, parse_text_bounds
from ..labelling.projection import coverage, squeeze
from ..schema import Document

_LABELS = ("not_attributed", "attributed")


class Polnear(CorpusBuilder):
    """PolNeAR, a corpus of political news in which each sentence is `attributed` to a source or not.

    A sentence is `attributed` if a Content span touches it. Where several people annotated an article, the majority
    decides, and a sentence with a tie has no label.
    """

    provenance = Provenance(
        title="PolNeAR",
        credit="Newell, Margolin and Ruths (LREC 2018)",
        homepage="https://github.com/networkdynamics/PolNeAR",
        terms="No licence is stated. Cite the authors.",
        folder="polnear",
        downloads=from_github("networkdynamics/PolNeAR", "c3eee833c035bf7b8c84f55b58c0bf7346cfae76"),
    )
    task_type = "multiclass"
    layout = "the folders train, dev and test, each with text/NAME.txt and attributions/NAME_ANNOTATOR.ann"
    # The repository also holds the annotators' exercises, and annotations of PARC without their texts.
    own_files = ("train/*/*", "dev/*/*", "test/*/*")

    def labels(self) -> Sequence[str]:
        return _LABELS

    def wants(self, file: SourceFile) -> bool:
        return (file.path.parent.name, file.suffix) in (("text", ".txt"), ("attributions", ".ann"))

    def read(self) -> Iterator[tuple[str, Document]]:
        annotations = defaultdict(list)
        for file in self.files:
            if file.suffix == ".ann":
                annotations[file.path.parent.parent, file.path.stem.rpartition("_")[0]].append(file)
        for file in self.files:
            if file.suffix == ".txt":
                if found := annotations.pop((file.path.parent.parent, file.path.stem), None):
                    yield split_of(file), self._document(file, found)
                else:
                    self.skip("texts without an .ann file")
        for orphan, *_ in annotations.values():
            raise CorpusError(f"{orphan} has no text. Add it to the folder text.")

    def _document(self, file: SourceFile, annotations: list[SourceFile]) -> Document:
        """Return an article, whose first line is its headline.

        If several people annotated it, the majority decides each label.
        """
        text = file.read_text(keep_offsets=True)
        headline = text.partition("\n")[0]
        body = split_text(" " * len(headline) + text[len(headline) :])
        votes = [coverage(_content_spans(annotation, text), body.offsets)[0] for annotation in annotations]
        shares = [sum(map(bool, sentence)) / len(votes) for sentence in zip(*votes, strict=True)]
        self.skip("labels on which the annotators are evenly divided", shares.count(0.5))
        return Document(
            id=file.path.stem,
            headline=headline.strip(),
            sentences=body.sentences,
            labels=[None if share == 0.5 else [_LABELS[share > 0.5]] for share in shares],
            paragraph=body.paragraph,
            offsets=body.offsets,
            metadata={"domain": "politics", "outlet": file.path.stem.partition("_")[0]},
        )


def _content_spans(file: SourceFile, text: str) -> Iterator[tuple[str, int, int]]:
    """Yield the `Content` spans of an annotation file, which mark what is attributed."""
    # A few spans hold a line break, so that their copy of the text runs on to a line that is not brat.
    lines = re.sub(r"(?m)^(?!T\d+\tContent ).*$", "", file.read_text())
    for bound in parse_text_bounds(lines, str(file)):
        mark = Mark(bound.label, bound.spans, bound.text, f"{file}, line {bound.line}")
        marked = "".join(text[start:end] for start, end in bound.spans)
        if not (mark.fits(text) or squeeze(marked).startswith(squeeze(bound.text))):
            raise mark.misfit(text)
        yield from ((bound.label, *span) for span in bound.spans)

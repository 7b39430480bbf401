"""This module reads NewsDiscourse (the paper's VD2), with a role for each sentence and a separate Speech layer.

An article's file has `URL`, `DATE/`, `H` and `S<n>` lines, with blank lines between paragraphs.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...models.suggestions import unknown_name
from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import CorpusBuilder, Provenance, split_of
from ..base.download import Download
from ..formats.standoff import parse_text_bounds
from ..schema import Document

# The corpus's guidelines make a previous event specific and the current context general. The multitask paper's
# prose swaps the two names; its Table 2 agrees with this mapping.
ROLES = {
    "Main": "main_event",
    "Main_Consequence": "consequence",
    "Cause_Specific": "previous_event",
    "Cause_General": "current_context",
    "Distant_Historical": "historical_event",
    "Distant_Anecdotal": "anecdotal_event",
    "Distant_Evaluation": "evaluation",
    "Distant_Expectations_Consequences": "expectation",
    "NA": "error",
}
_SPEECH = "Speech"
_DOMAINS = {"B": "business", "C": "crime", "D": "disaster", "P": "politics"}
_OUTLETS = ("reuters", "xinhua", "nyt")
_ADDRESS = "https://raw.githubusercontent.com/prafulla77/Discourse_Profiling/2005fe337d782bc98061bea6e66c11e7b7861915"
_CHECKSUMS = {
    "train.zip": "9255df5e832c54a75802640e45d9b0f20329e60f03d8b0b16b2daccbb0aac518",
    "validation.zip": "f4d38c26f105de54b57c37528e32afa7fffce991ddbbb97e6a7f7869031630da",
    "test.zip": "bc969e6d4fe83f1e66799cb700058650f45156d7cb7acac27bc2857ec5e7b0a7",
}


@dataclass
class NewsArticle:
    """A parsed article of NewsDiscourse.

    `sentences`, `paragraph` and `offsets` each have one entry for each sentence. The keys of `sentences` are the
    markers `S<n>`.
    """

    url: str = ""
    headline: str = ""
    sentences: dict[str, str] = field(default_factory=dict)
    paragraph: list[int] = field(default_factory=list)
    offsets: list[tuple[int, int]] = field(default_factory=list)


def parse_news_article(text: str, source: str) -> NewsArticle:
    """Parse an article's `.txt` file."""
    article = NewsArticle()
    paragraph, after_break, line_end = -1, True, -1
    for number, line in enumerate(text.split("\n"), 1):
        line_end += len(line) + 1
        marker, rest = [*line.strip().split(maxsplit=1), "", ""][:2]
        if not marker:
            after_break = True
        elif marker == "URL":
            article.url = rest
        elif marker == "H":
            article.headline = rest
        elif re.fullmatch(r"S\d+", marker):
            if marker in article.sentences:
                raise CorpusError(f"{source}, line {number}: {marker} occurs twice. Number each sentence once.")
            paragraph, after_break = paragraph + after_break, False
            end = line_end - (len(line) - len(line.rstrip()))
            article.sentences[marker] = rest
            article.paragraph.append(paragraph)
            article.offsets.append((end - len(rest), end))
        elif marker != "DATE/":
            raise CorpusError(
                f"{source}, line {number}: a line starts with URL, DATE/, H or S<n>, not {marker[:30]!r}."
            )
    return article


class NewsDiscourse(CorpusBuilder):
    """NewsDiscourse, a corpus of news with one of nine roles for each sentence. The paper calls it VD2.

    The corpus's `Cause_Specific` is `previous_event` and its `Cause_General` is `current_context`, as in its
    guidelines. The prose of the multitask paper swaps those two names. Its `NA` is `error`.
    """

    provenance = Provenance(
        title="NewsDiscourse",
        credit="Choubey, Lee, Huang and Wang (ACL 2020)",
        homepage="https://github.com/prafulla77/Discourse_Profiling",
        terms="No licence is stated; released for research. Cite the authors.",
        folder="news_discourse",
        downloads=tuple(Download(name, f"{_ADDRESS}/data/{name}", digest) for name, digest in _CHECKSUMS.items()),
    )
    task_type = "multiclass"
    layout = "train.zip, validation.zip and test.zip, or their NAME.txt and NAME.ann files"

    def labels(self) -> Sequence[str]:
        return list(ROLES.values())

    def wants(self, file: SourceFile) -> bool:
        return file.path.suffix in (".txt", ".ann") and not file.path.stem.upper().startswith(("README", "LICEN"))

    def sentence_labels(self, marks: set[str]) -> list[str] | None:
        """Return a sentence's labels, given the corpus's own marks on it, or None if it is not annotated."""
        return [ROLES[mark] for mark in marks - {_SPEECH}] or None

    def read(self) -> Iterator[tuple[str, Document]]:
        by_path = {file.path: file for file in self.files}
        for file in self.files:
            partner = file.path.with_suffix(".ann" if file.path.suffix == ".txt" else ".txt")
            if partner not in by_path:
                raise CorpusError(f"{file} has no {partner.name} beside it. Restore that file or remove this one.")
            if file.path.suffix == ".txt":
                yield split_of(file), self._document(file, by_path[partner])

    def _document(self, text: SourceFile, annotation: SourceFile) -> Document:
        article = parse_news_article(text.read_text(), str(text))
        split, name, folder = split_of(text), text.path.stem, text.path.parent.name.lower()
        # File names repeat across domain folders. The validation files are in no such folder, and their names start
        # with the domain's initial.
        in_domain_folder = folder in (*_DOMAINS.values(), "kbp")
        domain = folder if in_domain_folder else _DOMAINS.get(name[0], "")
        return Document(
            id=f"{split}/{folder}/{name}" if folder.split(" ")[0] != split else f"{split}/{name}",
            headline=article.headline,
            sentences=list(article.sentences.values()),
            labels=[self.sentence_labels(marks) for marks in self._marks(article, annotation)],
            paragraph=article.paragraph,
            offsets=article.offsets,
            metadata={"domain": domain, "outlet": next((o for o in _OUTLETS if o in name.lower()), "")},
        )

    def _marks(self, article: NewsArticle, annotation: SourceFile) -> list[set[str]]:
        marks: dict[str, set[str]] = {marker: set() for marker in article.sentences}
        for bound in parse_text_bounds(annotation.read_text(), str(annotation)):
            place, marker = f"{annotation}, line {bound.line}", bound.text.strip()
            if bound.label != _SPEECH and bound.label not in ROLES:
                raise CorpusError(f"{place}: {unknown_name('label', bound.label, [*ROLES, _SPEECH])}")
            if not re.fullmatch(r"S\d+", marker):
                self.skip("stray marks that are not on a sentence's number")
                continue
            if marker not in marks:
                raise CorpusError(f"{place}: the article has no sentence {marker}. Use the .txt that was annotated.")
            marks[marker].add(bound.label)
            if len(marks[marker] - {_SPEECH}) > 1:
                raise CorpusError(f"{place}: {marker} has a second role. Keep one.")
        return list(marks.values())


class NewsDiscourseSpeech(NewsDiscourse):
    """The Speech layer of NewsDiscourse, which labels each sentence `speech` or `not_speech`."""

    def labels(self) -> Sequence[str]:
        return ["not_speech", "speech"]

    def sentence_labels(self, marks: set[str]) -> list[str] | None:
        return ["speech" if _SPEECH in marks else "not_speech"] if marks else None

"""This module reads corpora without labels, in the way that `discourse-hf tag` reads its input."""

import heapq
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from ...models.splitting import split_by_language
from ...reading.articles import ReadOptions, read_entries
from ...reading.cells import as_text
from ...reading.columns import ColumnChoice, plain
from ...reading.entries import Entry
from ...reading.errors import CorpusError
from ...reading.file_types import named_format, suffix_of
from ...reading.sources import SourceFile
from ...reading.tables.records import BadRecord
from ..base.builder import CorpusBuilder, Provenance, own_source
from ..base.download import Download
from ..lengths import NEWS_LENGTHS, length_weights
from ..schema import UNLABELLED, Document

_WIKINEWS = "https://raw.githubusercontent.com/vanatteveldt/wikinews/347254178bf343f3801aac1d03c41cc09c35decb/data"
_DATE_LINE = re.compile(r"\s*[A-Z][a-z]+day, [A-Z][a-z]+ \d\d?, \d{4}[^\S\n]*\n")
_CANDIDATES_PER_DOCUMENT = 4


@dataclass(frozen=True, kw_only=True)
class ArticleOptions:
    """The options that say how a table of articles is read.

    Attributes:
        text_column: The column with the text. By default it is found by its name, such as `text` or `body`.
        headline_column: The column with the headline. By default it is found by its name, such as `title`.
        id_column: The column with each article's id. By default it is found by its name, such as `id` or `url`.
        sheet: The sheet of a workbook. By default it is the one sheet that has the columns.
        header: Whether the table has a header row. Without one, the columns are named by their numbers, from 1.
    """

    text_column: str | None = None
    headline_column: str | None = None
    id_column: str | None = None
    sheet: str | None = None
    header: bool = True


class Articles(CorpusBuilder):
    """Your own unlabelled articles, in any files that `discourse-hf tag` reads."""

    provenance = own_source("own", "articles")
    task_type = UNLABELLED
    options_class: ClassVar[type] = ArticleOptions
    layout = "any files that `discourse-hf tag` reads"
    keep: ClassVar[tuple[str, ...]] = ()

    def labels(self) -> Sequence[str]:
        return ()

    def wants(self, file: SourceFile) -> bool:
        return named_format(file) is not None

    def read(self) -> Iterator[tuple[str, Document]]:
        return (("train", document) for entry in self.entries() if (document := self.document(entry)))

    def entries(self) -> Iterator[Entry]:
        """Yield the articles of the files. Bad records are counted and skipped."""
        chosen = self.options if isinstance(self.options, ArticleOptions) else ArticleOptions()
        columns = ColumnChoice(
            text=chosen.text_column, headline=chosen.headline_column, id=chosen.id_column, keep=self.keep
        )
        options = ReadOptions(columns=columns, sheet=chosen.sheet, header=chosen.header)
        files = [replace(file, name=str(file.path)) for file in self.files]
        for entry in read_entries(files, options):
            if isinstance(entry, BadRecord):
                self.skip("bad records")
                self.note(str(entry))
            else:
                yield entry

    def document(self, entry: Entry) -> Document | None:
        """Split an article into an unlabelled document, or return None if it has no text."""
        article = entry.article(split_by_language)
        if not article.sentences:
            self.skip("articles without text")
            return None
        return Document(
            id=as_text(entry.id),
            headline=article.headline,
            sentences=[" ".join(sentence.split()) for sentence in article.sentences],
            labels=[None] * len(article.sentences),
            offsets=article.spans,
            metadata={"domain": "", "outlet": as_text(entry.kept.get("publication"))},
        )


class Wikinews(Articles):
    """Unlabelled articles from Wikinews, which are an open stand-in for `all_the_news`.

    The date line that opens an article is left out.
    """

    provenance = Provenance(
        title="Wikinews",
        credit="Written by Wikinews contributors and collected by van Atteveldt; no labels",
        homepage="https://github.com/vanatteveldt/wikinews",
        terms="CC BY 2.5.",
        open=True,
        folder="wikinews",
        downloads=tuple(Download(f"wikinews_{year}.csv", f"{_WIKINEWS}/wikinews_{year}.csv") for year in (2019, 2020)),
    )
    layout = "CSV files with the columns url, title and text"
    own_files = ("wikinews_*.csv",)

    def wants(self, file: SourceFile) -> bool:
        return file.path.suffix == ".csv"

    def document(self, entry: Entry) -> Document | None:
        date = _DATE_LINE.match(entry.text)
        return super().document(replace(entry, start=date.end()) if date else entry)


@dataclass(frozen=True, kw_only=True)
class SampleOptions:
    """The options that say how the sample of All-The-News is drawn.

    Attributes:
        publications: The publications to draw from, separated by commas, or `all`.
        documents: The number of articles to draw.
        match_lengths: Whether the articles are drawn so that their lengths are distributed as in NewsDiscourse.
    """

    publications: str | list[str] = "New York Times,Reuters"
    documents: int = 6000
    match_lengths: bool = True

    def __post_init__(self) -> None:
        if self.documents < 1:
            raise CorpusError(f"documents is {self.documents}; it must be 1 or more.")


class AllTheNews(Articles):
    """A fixed sample of All-The-News, which is the multitask paper's unlabelled corpus.

    The sample is drawn in one pass, which keeps only the candidates in memory.
    """

    provenance = Provenance(
        title="All-The-News",
        credit="Written by its publications and collected on Kaggle; no labels",
        homepage="https://www.kaggle.com/snapcrack/all-the-news",
        terms="The articles are their publishers' copyright; not to be shared.",
        folder="all_the_news",
        licensed=True,
    )
    options_class = SampleOptions
    options: SampleOptions
    layout = "articles1.csv to articles3.csv, or all-the-news-2-1.csv"
    keep = ("publication",)

    def wants(self, file: SourceFile) -> bool:
        return suffix_of(file.path.name) == ".csv"

    def read(self) -> Iterator[tuple[str, Document]]:
        generator, size = random.Random(0), self.options.documents
        count = size * (_CANDIDATES_PER_DOCUMENT if self.options.match_lengths else 1)
        candidates = heapq.nlargest(count, self._wanted_entries(), key=lambda _: generator.random())
        documents = [document for entry in candidates if (document := self.document(entry))]
        if self.options.match_lengths:
            weights = length_weights([len(document.sentences) for document in documents], NEWS_LENGTHS)
            self.skip("candidates of a length that NewsDiscourse does not have", weights.count(0))
            # Sorting by these keys is weighted sampling without replacement.
            keys = {index: generator.expovariate(weight) for index, weight in enumerate(weights) if weight}
            documents = [documents[index] for index in heapq.nsmallest(size, keys, key=keys.__getitem__)]
        return (("train", document) for document in documents)

    def _wanted_entries(self) -> Iterator[Entry]:
        listed = self.options.publications
        wanted = set(map(_normalise_publication, listed.split(",") if isinstance(listed, str) else listed))
        for number, entry in enumerate(self.entries(), 1):
            if wanted.isdisjoint(("all", _normalise_publication(entry.kept["publication"]))):
                self.skip("articles of other publications")
            elif not entry.text.strip():
                self.skip("articles without text")
            else:
                # URLs repeat or are missing, so they cannot be ids.
                yield replace(entry, id=f"{number:08}")


def _normalise_publication(name: object) -> str:
    return plain(re.sub(r"(?i)^\s*the\s", "", as_text(name)))

"""This module holds a checked sample in memory: how it was drawn, what its coders wrote, and which labels count."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple, TypedDict

from ..models.errors import UserError
from ..reading.cells import label_name
from .codebook import Codebook

# The keys under which samples store some of a design's attributes. They are on people's disks, so they never change.
_STORED_KEYS = {"per_article": "each", "rank": "turn", "rate": "reach", "skips_trained": "unseen"}


@dataclass(frozen=True, kw_only=True)
class Design:
    """The sampling design of one article, stored as JSON in one cell, which no spreadsheet alters.

    Attributes:
        seed: The seed of the draw.
        model: The identity of the user's model whose output the sample was drawn from. It is mixed into the random
            keys, and is empty for any other source.
        per_article: How many sentences an article gives; 0 for all of them.
        articles: The size of the article's stratum.
        digest: A digest of the stratum's articles.
        rank: The article's place in the draw of its stratum, from 0.
        rate: In a sample that ends with this article, any article's inclusion probability is `rate` times its size.
        length: The article's number of sentences.
        drawn: The numbers of the sentences to check; empty for all.
        skips_trained: Whether the articles that trained the model were passed over, as an earlier release did.
        joins_undetermined: Whether articles of undetermined `language` were drawn with the English ones.
        shows_guess: Whether the coder was shown the model's labels.
        for_training: Whether the sentences were picked, and not drawn at random.
        adjudicates: Whether the sentences are those on which coders disagreed, and the labels decide between them.
        crossed: Each further head's labels, and whether it is multilabel.
    """

    seed: int = 0
    model: str = ""
    per_article: int = 0
    articles: int = 0
    digest: int = 0
    rank: int = 0
    rate: float = 0.0
    length: int = 0
    drawn: list[int] = field(default_factory=list)
    skips_trained: bool = False
    joins_undetermined: bool = False
    shows_guess: bool = False
    for_training: bool = False
    adjudicates: bool = False
    crossed: dict[str, tuple[list[str], bool]] = field(default_factory=dict)

    def cell(self) -> str:
        """Write the attributes that differ from their defaults as JSON."""
        stored = {_STORED_KEYS.get(name, name): value for name, value in asdict(self).items() if value}
        return json.dumps(stored, separators=(",", ":"))

    @classmethod
    def from_cell(cls, cell: str) -> "Design":
        """Read what `cell` wrote. Anything else raises a ValueError or a TypeError."""
        names = {key: name for name, key in _STORED_KEYS.items()}
        design, defaults = cls(**{names.get(key, key): value for key, value in dict(json.loads(cell)).items()}), cls()
        if any(type(value) is not type(getattr(defaults, name)) for name, value in vars(design).items()):
            raise TypeError("an attribute of the design has the wrong type")
        return design


@dataclass(frozen=True, kw_only=True)
class CheckedSentence:
    """One row of a checked file.

    `labels` has an entry for each head that is checked, which is empty where none of its labels applies. `time` is
    that of the coder's last action, so a row with a time and no label says that the coder removed the label.
    """

    place: str
    text: str
    labels: dict[str, list[str]]
    coder: str
    time: str


@dataclass(frozen=True, kw_only=True)
class CheckedArticle:
    """One article of a checked file.

    Files in the oldest format record only `stratum_articles`, and their `design` is None.
    """

    id: str
    key: str
    headline: str
    stratum_articles: int
    design: Design | None
    sentences: dict[int, CheckedSentence] = field(default_factory=dict)


class LabelledDocument(TypedDict):
    """An article for training. A sentence that nobody has labelled has None in `labels`."""

    id: str
    headline: str
    sentences: list[str]
    labels: list[list[str] | None]


@dataclass(frozen=True, kw_only=True)
class CheckedFile:
    """One checked file.

    `codebooks` hold the labels that the coder could choose from, if the file records them. `drawn_by` names the
    columns of the strata. It is None for a file that does not say how it was drawn.
    """

    name: str
    codebooks: list[Codebook]
    drawn_by: tuple[str, ...] | None
    articles: list[CheckedArticle]

    @property
    def adjudicates(self) -> bool:
        """Return whether it is a file of disagreements, whose labels overrule the coders'."""
        design = self.articles[0].design
        return bool(design and design.adjudicates)

    def labels_given(self, head: str) -> set[str]:
        """Return the labels that the coders have used for a head."""
        return {label for entry in in_order_of_time([self]) for label in entry.sentence.labels.get(head, ())}


class Entry(NamedTuple):
    """A row of a checked file, with its file, its article and its sentence's number."""

    file: CheckedFile
    article: CheckedArticle
    number: int
    sentence: CheckedSentence


def in_order_of_time(files: Sequence[CheckedFile]) -> list[Entry]:
    """List the labelled rows so that, for each sentence, the one that should win comes last.

    A sentence's rows are ordered by their times if all have one, and else by the order of the files. An adjudicator's
    come after the coders'. A label that its coder has removed since is left out.
    """
    versions: dict[tuple[str, int], list[Entry]] = {}
    for file in files:
        for article in file.articles:
            for number, sentence in article.sentences.items():
                if sentence.labels or sentence.time:
                    versions.setdefault((article.key, number), []).append(Entry(file, article, number, sentence))
    standing = []
    for entries in versions.values():
        if all(entry.sentence.time for entry in entries):
            entries.sort(key=lambda entry: entry.sentence.time)
        entries.sort(key=lambda entry: entry.file.adjudicates)
        for position, entry in enumerate(entries):
            removed = {head for later in entries[position + 1 :] for head in _removed_heads(entry, later)}
            labels = {head: given for head, given in entry.sentence.labels.items() if head not in removed}
            if labels:
                standing.append(entry._replace(sentence=replace(entry.sentence, labels=labels)) if removed else entry)
    return standing


def _removed_heads(earlier: Entry, later: Entry) -> list[str]:
    """Return the heads whose label the coder of the earlier row has removed in the later one."""
    is_same_coder = label_name(earlier.sentence.coder) == label_name(later.sentence.coder)
    if not (later.sentence.time and is_same_coder and earlier.file.adjudicates == later.file.adjudicates):
        return []
    return [codebook.name for codebook in later.file.codebooks if codebook.name not in later.sentence.labels]


def documents_in(files: Sequence[CheckedFile], head: str = "") -> Iterator[LabelledDocument]:
    """Yield the articles that have any checked sentence. Of several labels for a sentence, the last one wins."""
    labels: dict[str, dict[int, list[str]]] = {}
    for _, article, number, sentence in in_order_of_time(files):
        if head in sentence.labels:
            labels.setdefault(article.key, {})[number] = sentence.labels[head]
    articles: dict[str, CheckedArticle] = {}
    for article in (article for file in files for article in file.articles if article.key in labels):
        whole = articles.setdefault(article.key, replace(article, sentences={})).sentences
        differing = [n for n, own in article.sentences.items() if whole.setdefault(n, own).text != own.text]
        if len(differing) > len(article.sentences) / 2:
            places = f"{whole[differing[0]].place} and {article.sentences[differing[0]].place}"
            raise UserError(f"{places} give {article.id!r} different texts. Use samples of one archive.")
    ids = Counter(article.id for article in articles.values())
    for article in articles.values():
        numbers, sentences = zip(*sorted(article.sentences.items()), strict=True)
        if not any(sentence.text for sentence in sentences):
            raise UserError(f"{sentences[0].place}: the article has no text. Keep the column text in the file.")
        yield {
            "id": article.id if ids[article.id] == 1 else f"{article.id} ({article.key})",
            "headline": article.headline,
            "sentences": [sentence.text for sentence in sentences],
            "labels": list(map(labels[article.key].get, numbers)),
        }

"""This module checks and renames a user's own sentence labels, whichever format they were read from."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from ...models.splitting import SPLITTERS
from ...models.suggestions import unknown_name
from ...reading.cells import cell_text, label_name, parse_list
from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import CorpusBuilder, split_of_table
from ..base.sentences import split_text
from ..formats.standoff import Mark
from ..labelling.projection import coverage
from ..schema import NO_LABEL, SPLIT_NAMES, Document
from .written_labels import plain_label, wordy_labels

_TYPES = ("multiclass", "multilabel")
_IGNORE, _NONE = "ignore", "none"
# A shorter text, such as a caption, may stand in two splits by chance.
_MIN_DUPLICATE_LENGTH = 100
_BITS = {"0": 0, "1": 1, "0.0": 0, "1.0": 1, "False": 0, "True": 1}


def file_splits(files: Sequence[SourceFile]) -> dict[SourceFile, str]:
    """Return each file's split, by the end of its name or by its folder.

    A split's name elsewhere in the file's name also counts if that tells the files apart, as with `train_clean` and
    `dev_clean`, or if all of the files are text files.
    """
    found, named = {file: split_of_table(file) for file in files}, {}
    for file in files:
        words = [SPLIT_NAMES[word] for word in re.split(r"[\W_\d]+", file.path.name.lower()) if word in SPLIT_NAMES]
        is_placed = any(word in SPLIT_NAMES for word in re.split("[ -]", file.path.parent.name.lower()))
        named[file] = words[-1] if words and not is_placed and found[file] == "train" else found[file]
    return named if len(set(named.values())) > 1 or all(file.suffix == ".txt" for file in files) else found


def without_rejected(builder: CorpusBuilder, cell: object, *, answer: object, statuses: object) -> object:
    """Return a cell of labels without those that its annotator rejected.

    Prodigy records that under `answer`. Argilla gives each response a status, which stands in a column of its own or
    beside the response's `value`.
    """
    if (verdict := cell_text(answer).lower()) in ("reject", "ignore"):
        builder.skip(f"labels whose answer is {verdict}")
        return None
    responses, statuses = parse_list(cell), parse_list(statuses)
    if not isinstance(responses, list):
        responses, statuses = [responses], [statuses] if cell_text(statuses) else None
    elif responses and all(isinstance(response, dict) and "value" in response for response in responses):
        statuses = [response.get("status", "submitted") for response in responses]
        responses = [response["value"] for response in responses]
    if not isinstance(statuses, list) or len(statuses) != len(responses):
        return cell
    kept = [response for response, status in zip(responses, statuses, strict=True) if status == "submitted"]
    builder.skip("responses that are discarded or drafts", len(responses) - len(kept))
    return [label for labels in kept for label in (labels if isinstance(labels, list) else [labels])] if kept else None


@dataclass(frozen=True, kw_only=True)
class OwnOptions:
    """The options that say what a corpus's labels mean, and how raw text is split.

    Attributes:
        task_type: `multiclass` if a sentence has one label, or `multilabel` if it has any number.
        labels: The labels, in order. Any other label is then an error. By default they are the labels that are found.
        label_map: New names for labels, as in `{lede: main_event}`. A label that is mapped to `null` is left out.
        unmarked: What a sentence without a label means. With `ignore` it is not annotated, so it is read as context
            but neither learnt nor scored. With `none`, no label of a multilabel task applies to it. Any other word is
            the label that it gets. The default is `ignore`, but `none` in a multilabel document that has marked spans.
        splitter: How raw text and paragraphs are split into sentences: `auto` by each text's language, as `tag` does,
            `english` by the rules for English, or `lines` for one sentence on each line.
    """

    task_type: str = "multiclass"
    labels: list[str] | None = None
    label_map: dict[str, str | None] = field(default_factory=dict)
    unmarked: str | None = None
    splitter: str = "auto"

    def __post_init__(self) -> None:
        for name, valid in (("task_type", _TYPES), ("splitter", SPLITTERS)):
            if getattr(self, name) not in valid:
                raise CorpusError(unknown_name(name, getattr(self, name), valid))
        if any(isinstance(name, bool) for name in (*(self.labels or ()), *self.label_map, *self.label_map.values())):
            raise CorpusError("YAML reads yes, no, true and false as truth values. Put such a label in quotes.")


@dataclass(kw_only=True)
class Draft:
    """A document with its labels as the user wrote them, before they are checked.

    Each sentence has its place in the file, and its labels or None if it has no entry.
    """

    id: str
    split: str
    place: str
    headline: str = ""
    sentences: list[str] = field(default_factory=list)
    labels: list[list[str] | None] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    paragraph: list[int] | None = None
    offsets: list[tuple[int, int]] | None = None


class OwnCorpus(CorpusBuilder):
    """A builder that checks and renames the labels of the documents that a subclass yields from `drafts`.

    A subclass with a fixed schema also sets `schema_labels` and `spellings`.
    """

    options_class: ClassVar[type] = OwnOptions
    options: OwnOptions
    schema_labels: ClassVar[tuple[str, ...]] = ()
    spellings: ClassVar[dict[str, str | None]] = {}

    def drafts(self) -> Iterable[Draft]:
        """Yield the documents with their labels as the user wrote them."""
        raise NotImplementedError

    @property
    def task_type(self) -> str:  # type: ignore[override]
        return self.options.task_type

    def labels(self) -> Sequence[str]:
        found = {label for draft in self._checked for labels in draft.labels for label in labels or ()}
        return self._declared or sorted(found)

    def contents(self) -> object:
        return hashlib.sha256(repr((self._checked, self._skipped, self._notes)).encode()).hexdigest()

    def read(self) -> Iterator[tuple[str, Document]]:
        for draft in self._checked:
            names = ("id", "headline", "sentences", "labels", "paragraph", "offsets")
            yield draft.split, Document(**{name: getattr(draft, name) for name in names})

    def from_marks(self, draft: Draft, text: str, marks: Sequence[Mark]) -> Draft:
        """Fill a draft from raw text. A sentence gets the label of each mark that touches it, the largest first."""
        for mark in marks:
            if not mark.fits(text):
                raise mark.misfit(text)
        split = split_text(text, SPLITTERS[self.options.splitter])
        pieces = [(mark.label, *span) for mark in marks for span in mark.spans]
        covered, outside = coverage(pieces, split.offsets)
        self.skip("spans that hold no text", outside)
        draft.sentences, draft.paragraph, draft.offsets = split.sentences, split.paragraph, split.offsets
        place_of = {mark.label: mark.place for mark in reversed(marks)}
        for counts in covered:
            labels = [label for label, _ in counts.most_common() if self._rename_label(label)]
            if self.task_type == "multiclass" and len(set(map(self._rename_label, labels))) > 1:
                self.skip("lesser labels of sentences that have several (task_type: multilabel keeps them)")
                del labels[1:]
            # In a document that someone has annotated, a sentence without a span has none of the labels.
            is_negative = marks and self.task_type == "multilabel" and self.options.unmarked is None
            draft.labels.append(labels or list(counts) or ([] if is_negative else None))
            draft.places.append(place_of[labels[0]] if labels else draft.place)
        return draft

    @cached_property
    def _declared(self) -> list[str]:
        return list(dict.fromkeys(map(label_name, self.options.labels or self.schema_labels)))

    @cached_property
    def _mapping(self) -> dict[str, str | None]:
        own = {label_name(old): label_name(new) or None for old, new in self.options.label_map.items()}
        return {**self.spellings, **own}

    def _rename_label(self, written: str) -> str | None:
        """Return a label's name in the corpus, or None if it is mapped to nothing."""
        name = plain_label(written, self._known_names)
        return self._mapping.get(name, name or None)

    @cached_property
    def _known_names(self) -> frozenset[str]:
        """Return the labels that the options name, which are taken exactly as they are written."""
        return frozenset([*self._declared, *self._mapping])

    @cached_property
    def _checked(self) -> list[Draft]:
        """Return the drafts with their final labels, after every check."""
        found = list(self.drafts())
        drafts = [draft for draft in found if draft.sentences]
        self.skip("documents without text", len(found) - len(drafts))
        self._read_vectors(drafts)
        for draft in drafts:
            draft.labels = [self._sentence_labels(*pair) for pair in zip(draft.labels, draft.places, strict=True)]
        entries = [labels for draft in drafts for labels in draft.labels]
        if drafts and not any(entries):
            raise CorpusError(f"{drafts[0].place}: no sentence here or below has a label. Check label_column.")
        if unmarked := entries.count(None):
            self.note(f"{unmarked} of {len(entries)} sentences have no label; they are neither learnt nor scored")
        self._check_duplicates(drafts)
        for label, meant in wordy_labels(label for labels in entries for label in labels or ()):
            if label not in self._known_names:
                self.note(f"the label {label!r:.80} is a class of its own. If it means {meant!r}, say so in label_map")
        self._check_unseen(drafts)
        return drafts

    def _read_vectors(self, drafts: list[Draft]) -> None:
        """Replace lists of 0 and 1 by the classes that they mark, if all the lists have one length."""
        entries = [labels for draft in drafts for labels in draft.labels if labels and labels != [NO_LABEL]]
        widths = set(map(len, entries))
        if len(widths) != 1 or widths == {1} or not all(label in _BITS for labels in entries for label in labels):
            return
        names = self._declared or [str(position) for position in range(*widths)]
        if {len(names)} != widths:
            raise CorpusError(
                f"{drafts[0].place}: the labels are vectors of 0 and 1 with {min(widths)} places, and labels lists "
                f"{len(names)} names. List one for each place."
            )
        self.note("the labels are vectors of 0 and 1, read by position; the option labels names the classes")
        for labels in {id(labels): labels for labels in entries}.values():
            labels[:] = [name for name, bit in zip(names, labels, strict=True) if _BITS[bit]]

    def _sentence_labels(self, written: list[str] | None, place: str) -> list[str] | None:
        """Return a sentence's final labels, or None if it is not annotated."""
        multilabel, unmarked = self.task_type == "multilabel", self.options.unmarked
        if written == [NO_LABEL] and NO_LABEL not in (*self._declared, *self._mapping):
            written = None
        if written is None or not (written or multilabel):
            if unmarked in (None, _IGNORE):
                return None
            written = [] if multilabel and unmarked == _NONE else [unmarked]
        renamed = list(map(self._rename_label, written))
        self.skip("labels that are mapped to nothing", renamed.count(None))
        labels = list(dict.fromkeys(filter(None, renamed)))
        for label in labels:
            if self._declared and label not in self._declared:
                raise CorpusError(f"{place}: {unknown_name('label', label, self._declared)} label_map can rename it.")
        if len(labels) > 1 and not multilabel:
            raise CorpusError(
                f"{place}: {len(labels)} labels ({', '.join(labels[:5])}). Give one, or set task_type: multilabel. "
                "If that is one label's name, change label_separators."
            )
        return labels if labels or multilabel else None

    def _check_duplicates(self, drafts: list[Draft]) -> None:
        """Refuse an id that occurs twice, and warn of a text that occurs in two splits."""
        by_id, by_text = dict[str, Draft](), dict[str, Draft]()
        for draft in drafts:
            if (first := by_id.setdefault(draft.id, draft)) is not draft:
                where = f"in {first.split} and in {draft.split}" if first.split != draft.split else "twice"
                raise CorpusError(
                    f"{draft.place}: the id {draft.id!r} is also on {first.place}, so the document stands {where}. "
                    "Keep one, or give each its own id."
                )
            text = "".join("".join(draft.sentences).split())
            if len(text) >= _MIN_DUPLICATE_LENGTH and (first := by_text.setdefault(text, draft)).split != draft.split:
                self.note(f"{draft.place} ({draft.split}) has the same text as {first.place} ({first.split})")

    def _check_unseen(self, drafts: list[Draft]) -> None:
        """Refuse a label that is in another split but not in train, unless the options declare it."""
        seen = {name for draft in drafts if draft.split == "train" for labels in draft.labels for name in labels or ()}
        reported: set[str] = set()
        for draft in drafts if seen else ():
            for labels, place in zip(draft.labels, draft.places, strict=True):
                for label in sorted(set(labels or ()) - seen - reported):
                    message = f"{place}: the label {label!r} is in {draft.split} but not in train"
                    if not self._declared:
                        raise CorpusError(f"{message}. Correct it, rename it in label_map, or list it in labels.")
                    self.note(message)
                    reported.add(label)

"""This module defines the base classes of the corpora of relations between two spans."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import ClassVar

from datasets import Features

from ...models.suggestions import unknown_name
from ...reading.cells import label_name
from ...reading.errors import CorpusError
from ..labelling.senses import PDTB3, Hierarchy, sense_at
from ..schema import Pair, pair_features
from .builder import CorpusBuilder

RELATION_TYPES = ("implicit", "explicit", "altlex", "altlexc", "entrel", "norel", "hypophora")
REST = "other"


@dataclasses.dataclass(frozen=True, kw_only=True)
class PairOptions:
    """The options of a corpus of relations.

    Attributes:
        types: The relation types to keep, separated by commas, or `all`. The types are `implicit`, `explicit`,
            `altlex`, `altlexc`, `entrel`, `norel` and `hypophora`. A relation whose file gives no type is always kept.
        level: The level of the PDTB's sense hierarchy that gives the labels: 1 for the four classes, or 2 for the
            second-level senses.
        against_rest: The name of one class. The task is then to tell it from all other classes, which become `other`.
        keep_connective: Whether an explicit relation's connective is put in front of its second argument. Otherwise
            it is removed.
    """

    types: str | list[str] = "implicit"
    level: int | None = 1
    against_rest: str | None = None
    keep_connective: bool = False

    def __post_init__(self) -> None:
        if self.level not in (1, 2, type(self).level):
            raise CorpusError(f"level is {self.level!r}; it must be 1 or 2.")
        for name in self.wanted_types:
            if name not in (*RELATION_TYPES, "all"):
                raise CorpusError(unknown_name("relation type", name, (*RELATION_TYPES, "all")))

    @property
    def wanted_types(self) -> list[str]:
        """Return the relation types that `types` lists."""
        names = self.types.split(",") if isinstance(self.types, str) else self.types
        return [str(name).strip().lower() for name in names]


@dataclasses.dataclass(frozen=True, kw_only=True)
class StandoffOptions(PairOptions):
    """The options of a corpus that says where in the text each argument stands.

    Attributes:
        text_order: Whether the earlier argument becomes `arg1`, with an explicit connective left where it was
            written. Where the arguments change places, so does the direction of the sense.
    """

    text_order: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.text_order and self.keep_connective:
            raise CorpusError("text_order leaves each connective where it stands. Leave out keep_connective.")


class PairBuilder(CorpusBuilder):
    """A builder that selects and labels the relations that a subclass yields with their senses as written."""

    schema = "pairs"
    task_type = "relation"
    options_class: ClassVar[type] = PairOptions
    options: PairOptions
    hierarchy: ClassVar[Hierarchy] = PDTB3

    def relations(self) -> Iterator[tuple[str, Pair]]:
        """Yield every relation with the name of its split, and with its senses as they are written."""
        raise NotImplementedError

    def classes(self) -> Sequence[str]:
        """Return the classes at the chosen level, before `against_rest` reduces them to two."""
        return self.hierarchy.labels(self.options.level or 1)

    def class_of(self, sense: str) -> str | None:
        """Return the class that a sense belongs to, or None if it has none at the chosen level."""
        return sense_at(sense, self.options.level or 1)

    def features(self) -> Features:
        return pair_features(self.labels())

    def labels(self) -> Sequence[str]:
        if (chosen := self.options.against_rest) is None:
            return self.classes()
        if chosen not in self.classes() or chosen == REST:
            raise CorpusError(unknown_name("class for against_rest", chosen, set(self.classes()) - {REST}))
        return [chosen, REST]

    def is_wanted(self, pair: Pair) -> bool:
        """Return whether the relation has a wanted type. One whose file gives no type is always wanted."""
        return not pair.type or not {"all", pair.type}.isdisjoint(self.options.wanted_types)

    def read(self) -> Iterator[tuple[str, Pair]]:
        classes = self.classes()
        for split, pair in self.relations():
            if not self.is_wanted(pair):
                self.skip(f"relations that are not {' or '.join(self.options.wanted_types)} (types=all keeps them)")
                continue
            found = [self.class_of(sense) for sense in pair.senses]
            labels = list(dict.fromkeys(label for label in found if label and label in classes))
            if not (pair.arg1.strip() and pair.arg2.strip()):
                self.skip("relations with an empty argument")
            elif not (pair.arg1 + pair.arg2).replace("<*>", "").strip("_ "):
                self.skip("relations whose text is masked with underscores")
            elif not labels:
                self.skip(f"relations with no sense among the labels ({', '.join(pair.senses) or 'none given'})")
            else:
                for sense in (sense for sense, label in zip(pair.senses, found, strict=True) if label not in classes):
                    self.skip(f"further senses that are not among the labels ({sense})")
                if chosen := self.options.against_rest:
                    labels = [chosen if chosen in labels else REST]
                yield split, dataclasses.replace(pair, arg2=self._second_argument(pair), labels=labels)

    def _second_argument(self, pair: Pair) -> str:
        if self.options.keep_connective and pair.type == "explicit" and pair.connective:
            return f"{pair.connective} {pair.arg2}"
        return pair.arg2


class OpenPairBuilder(PairBuilder):
    """A builder for formats that hold PDTB senses in one corpus, and labels of their own in another."""

    def parse(self) -> Iterator[tuple[str, Pair]]:
        """Yield every relation of the files with the name of its split."""
        raise NotImplementedError

    @cached_property
    def _parsed(self) -> list[tuple[str, Pair]]:
        return list(self.parse())

    @cached_property
    def _senses(self) -> list[str]:
        return [sense for _, pair in self._parsed if self.is_wanted(pair) for sense in pair.senses]

    @cached_property
    def has_pdtb_senses(self) -> bool:
        """Return whether most senses are the PDTB's.

        The others are then mistakes, additions or types such as EntRel, and are reported. A bare `temporal` or
        `comparison` is in many schemes, but a second level under it is the PDTB's.
        """
        share = sum(sense_at(sense, 1) is not None for sense in self._senses) / max(len(self._senses), 1)
        has_levels = any(sense_at(sense, 2) for sense in self._senses)
        return share > 0.9 or (has_levels and (share > 0.5 or self.is_named_pdtb()))

    def is_named_pdtb(self) -> bool:
        """Return whether the corpus declares that it uses the PDTB's senses."""
        return False

    def relations(self) -> Iterator[tuple[str, Pair]]:
        wanted = self.options.wanted_types
        is_default = self.options.types == type(self.options).types
        selects = "all" not in wanted and (not is_default or self.is_named_pdtb())
        if selects and (untyped := sum(not pair.type for _, pair in self._parsed)):
            self.note(
                f"the files give no types for {untyped} relations, so types={','.join(wanted)} selects nothing among "
                'them and all are kept, as with types="all"'
            )
        return iter(self._parsed)

    def class_of(self, sense: str) -> str | None:
        return super().class_of(sense) if self.has_pdtb_senses else label_name(sense)

    def classes(self) -> Sequence[str]:
        if self.has_pdtb_senses and self.options.level == 1:
            return super().classes()
        if self.options.level != 1 and not self.has_pdtb_senses:
            raise CorpusError(f"{self.location} has no PDTB senses, so it has no second level. Leave out level.")
        return sorted({label for sense in self._senses if (label := self.class_of(sense))})

"""This module defines the outcomes that are counted: labels, which may be merged, left out or crossed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ...models.errors import UserError
from ...models.suggestions import unknown_name
from ...reading.cells import label_name
from ...reading.columns import names_in
from ...results.label_columns import Head

Merges = Mapping[str, str | Sequence[str]]


@dataclass(frozen=True)
class _Categories:
    """The categories of one head. `members` gives each category's labels, and `left_out` the uncounted ones."""

    members: dict[str, list[int]]
    left_out: list[int]
    multilabel: bool

    def of(self, values: np.ndarray) -> list[np.ndarray]:
        """Return each sentence's probability of each category, followed by its probability of being counted."""
        kept = 1 - self._any(values, self.left_out)
        shares = (self._any(values, labels) for labels in self.members.values())
        return [*(share * kept if self.multilabel else share for share in shares), kept]

    def _any(self, values: np.ndarray, labels: list[int]) -> np.ndarray:
        some = values[:, labels].astype(np.float32)
        return 1 - (1 - some).prod(1) if self.multilabel else some.sum(1)


class Outcomes:
    """The outcomes whose shares are estimated. The same estimator serves for all of them.

    Probabilities are combined as if heads, and the labels of a multilabel head, were independent. They are not, but
    the correction holds whatever the model predicts.
    """

    def __init__(self, heads: Sequence[Head], merge: Merges, without: Sequence[str]) -> None:
        self.merged = {name: names_in(labels) for name, labels in merge.items()}
        self.without = without
        members = [{label: [index] for index, label in enumerate(head.labels)} for head in heads]
        for name, labels in self.merged.items():
            _merge(members, name, labels)
        left_out: list[list[int]] = [[] for _ in heads]
        for written in without:
            head, label = _find(members, written, "--without")
            left_out[head] += members[head].pop(label)
        if not all(members):
            raise UserError("--without leaves no label to count. Leave out fewer.")
        self._heads = list(map(_Categories, members, left_out, (head.multilabel for head in heads)))
        self.labels = [" & ".join(labels) for labels in product(*members)]
        self.sum_to_one = not any(head.multilabel for head in heads)

    def of(self, values: Sequence[np.ndarray]) -> np.ndarray:
        """Turn each head's values into outcomes.

        Each head's array has the shape (sentences, labels). The result has the shape (sentences, outcomes + 1), and
        its last column says whether a sentence counts in the total.
        """
        columns = [head.of(own) for head, own in zip(self._heads, values, strict=True)]
        factors = [*product(*(own[:-1] for own in columns)), [own[-1] for own in columns]]
        found = np.empty((len(values[0]), len(factors)), np.float32, order="F")
        for column, parts in zip(found.T, factors, strict=True):
            column[:] = np.prod(parts, 0)
        return found


def merges_in(options: Sequence[str]) -> Merges:
    """Parse options of the form `name=label,label`."""
    merges = {name.strip(): labels for name, _, labels in (option.partition("=") for option in options)}
    if len(merges) < len(options):
        raise UserError("two --merge options give the same name. Put all its labels in one.")
    return merges


def _merge(members: list[dict[str, list[int]]], name: str, labels: Sequence[str]) -> None:
    """Merge some labels of one head. The new label takes the place of its first member."""
    found = {label: head for head, label in (_find(members, written, f"--merge {name}") for written in labels)}
    if not name or len({*found.values()}) != 1:
        raise UserError(
            f"--merge {name}: give a name and labels of one head, as in --merge background=history,context."
        )
    (head,) = {*found.values()}
    if name in members[head] and name not in found:
        raise UserError(
            f"--merge {name}: there is a label of that name already. Add it to the list, or choose another."
        )
    merged: dict[str, list[int]] = {}
    for label, indices in members[head].items():
        merged.setdefault(name if label in found else label, []).extend(indices)
    members[head] = merged


def _find(members: list[dict[str, list[int]]], written: str, option: str) -> tuple[int, str]:
    """Return the first head that has the label, and its spelling there."""
    for head, labels in enumerate(members):
        for label in labels:
            if label_name(label) == label_name(written):
                return head, label
    raise UserError(f"{option}: {unknown_name('label', written, {label for labels in members for label in labels})}")

"""This module handles the corpus options that a head records, so that the corpus is later read as in training.

Earlier releases recorded only the options that the user wrote. Unless told otherwise, their `pair_table` kept only
implicit relations, reduced PDTB senses to the four classes, and left out a few other labels among them. A head now
always records `only_labels`, which those releases did not have, so a head without it was trained under their defaults.
"""

from collections.abc import Mapping

from ..models.task import Task
from ..reading.cells import label_name
from .labelling.senses import TOP_LEVEL
from .own.written_labels import plain_label

_CORPORA_WITH_LABEL_MAP = ("table", "hub_dataset", "brat", "doccano", "label_studio")


def options_to_record(corpus: str, options: Mapping[str, object]) -> dict[str, object]:
    """Return what a new head stores under `options`, given the options that its corpus was read with."""
    return {"only_labels": None, **options} if corpus == "pair_table" else dict(options)


def options_of_head(head: Task) -> dict[str, object]:
    """Return the corpus options that reproduce the rows and labels that `head` was trained on."""
    options: dict[str, object] = dict(head.get("options", {}))
    # Earlier releases kept the quotation marks or emphasis around a label as part of its name.
    decorated = {label: label for label in head["labels"] if plain_label(label) != label_name(label)}
    if decorated and head.get("corpus") in _CORPORA_WITH_LABEL_MAP:
        own_map = options.get("label_map")
        return options | {"label_map": decorated | (own_map if isinstance(own_map, dict) else {})}
    if head.get("corpus") != "pair_table" or "only_labels" in options:
        return options
    options.setdefault("types", "implicit")
    level = options.pop("level", 1)
    if chosen := options.get("against_rest"):
        return options | ({"level": level} if level == 2 or chosen in TOP_LEVEL else {})
    if level == 2 or set(head["labels"]) == set(TOP_LEVEL):
        return options | {"level": level, "only_labels": list(head["labels"])}
    return options | ({"only_labels": list(head["labels"])} if decorated else {})

"""Which of a tagged table's columns belong to which of the model's heads."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..corpora.labelling.labels import label_name
from .codebook import corpus_with

_OWN_ORDER = ["id", "sentence", "text", "start", "end"]


@dataclass(frozen=True)
class Head:
    """The first head has no `name`, since its columns do not give one."""

    name: str
    labels: tuple[str, ...]
    multilabel: bool

    def column(self, name: str) -> str:
        return f"{self.name}.{name}" if self.name else name

    @property
    def indices(self) -> dict[str, int]:
        """Of each label, as the model spells it and as `label_name` does."""
        return {spell(label): i for spell in (label_name, str) for i, label in enumerate(self.labels)}

    @property
    def label_column(self) -> str:
        return self.column("labels" if self.multilabel else "label")

    @property
    def score_columns(self) -> list[str]:
        return [self.column(f"score_{label}") for label in self.labels]


def heads_in(columns: Sequence[str]) -> list[Head]:
    names = list(columns)
    # In the order that `tag` writes, what follows the headline is kept from the input, whatever its name.
    own = names[: names.index("headline")] if names[:5] == _OWN_ORDER and "headline" in names else names
    further = [task for task, _, last in (name.rpartition(".") for name in names) if last in ("label", "labels")]
    heads = []
    for task in dict.fromkeys(["", *further]):
        prefix, among = (f"{task}.", names) if task else ("", own)
        labels = tuple(name.removeprefix(f"{prefix}score_") for name in among if name.startswith(f"{prefix}score_"))
        if labels and {f"{prefix}label", f"{prefix}labels"} & set(among):
            heads.append(Head(task, labels, multilabel=f"{prefix}label" not in among))
    return heads


def choose_head(columns: Sequence[str], source: str, task: str | None, labels: Sequence[str] = ()) -> Head:
    """The head named `task`; or else the first that has the `labels` of a checked file; or else the first."""
    heads = heads_in(columns)
    if not heads or not {"id", "sentence"} <= set(columns):
        raise ValueError(
            f"{source} is not an output of discourse-hf tag: it needs the columns id, sentence, label and a "
            f"score_<label> for each label, and has {', '.join(name[:40] for name in columns[:30])}."
        )
    if task is None:
        return next((head for head in heads if set(head.labels) == set(labels)), heads[0])
    for head in (*heads[1:], heads[0]):
        if task == (head.name or corpus_with(head.labels)):
            return head
    others = f" The others are {', '.join(head.name for head in heads[1:])}." if heads[1:] else ""
    raise ValueError(
        f"{source} has no columns for a task {task!r}. Leave out --task for the first one, whose labels are "
        f"{', '.join(heads[0].labels)}.{others}"
    )

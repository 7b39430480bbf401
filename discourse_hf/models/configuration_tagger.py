"""The settings of a `DiscourseTagger`."""

from collections.abc import Sequence
from typing import Any

from .configuration import DiscourseConfig
from .heads import HEADS, HierarchyHead
from .losses import DICE_LOSSES
from .suggestions import check_choice
from .task import Task

POOLINGS = ("mean", "end", "start", "token_mean", "learned", "sbert_wk")
AUGMENTATIONS = ("headline", "document", "document_arithmetic", "lead", "learned_position", "sinusoidal_position")


class DiscourseTaggerConfig(DiscourseConfig):
    """The defaults are the recommended form; `docs/recipes.md` describes every setting.

    A multilabel task also carries one threshold for each label, and a calibrated one the `temperature` that divides its
    logits. A task may name its `head`, `clusters` and `loss`.
    """

    model_type = "discourse-tagger"
    task_types = ("multiclass", "multilabel")

    def __init__(
        self,
        *,
        context: str = "window",
        pooling: str = "mean",
        window_tokens: int = 512,
        augmentations: Sequence[str] = ("learned_position", "lead"),
        learned_positions: int = 40,
        lstm_size: int = 256,
        skip_connection: bool = True,
        token_dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        self.context = context
        self.pooling = pooling
        self.window_tokens = window_tokens
        self.augmentations = list(augmentations)
        self.learned_positions = learned_positions
        self.lstm_size = lstm_size
        self.skip_connection = skip_connection
        self.token_dropout = token_dropout
        super().__init__(**kwargs)

    def longest_window(self) -> tuple[str, int]:
        return "window_tokens", self.window_tokens

    def needs_single_layers(self) -> str | None:
        if self.pooling == "sbert_wk":
            return "pooling: sbert_wk"
        return "token_dropout" if self.token_dropout else None

    def check_settings(self) -> None:
        super().check_settings()
        check_choice("context", self.context, ("window", "sentence"))
        check_choice("pooling", self.pooling, POOLINGS)
        if self.pooling == "start" and self.context != "sentence":
            raise ValueError("pooling: start needs context: sentence, since a window has only one start token.")
        if self.pooling == "sbert_wk" and (self.trainable_layers not in (0, []) or self.frozen_dropout):
            raise ValueError(
                "pooling: sbert_wk reads a frozen encoder. Set trainable_layers: 0, without frozen_dropout."
            )
        self.check_rates("token_dropout")
        if self.token_dropout and (self.pooling != "mean" or self.trainable_layers in (0, [])):
            raise ValueError("token_dropout needs pooling: mean and a trainable layer. Set token_dropout: 0.")
        for name in self.augmentations:
            check_choice("augmentation", name, AUGMENTATIONS)
        self.check_counts(window_tokens=8, learned_positions=2, lstm_size=1)

    def check_head(self, task: Task) -> None:
        head, place = task.get("head", "linear"), f"the task {task['name']!r}"
        check_choice("head", head, HEADS)
        if "loss" in task:
            check_choice("loss", task["loss"], DICE_LOSSES)
        if head != "linear" and task["type"] != "multiclass":
            raise ValueError(f"{place} is {task['type']}, and the {head} head needs one label a sentence. Remove head.")
        own_loss = head in ("crf", "flat_hierarchy")
        if own_loss + ("loss" in task) + ("class_weights" in task) > 1:
            raise ValueError(
                f"{place} can have only one of a Dice loss, class_balance, and the crf or flat_hierarchy head."
            )
        if issubclass(HEADS[head], HierarchyHead) != bool(clusters := task.get("clusters", [])):
            raise ValueError(f"{place}: give both clusters and a hierarchy or flat_hierarchy head, or neither.")
        if not all(isinstance(cluster, list) and cluster for cluster in clusters):
            raise ValueError(f"{place}: clusters is a list of lists of labels, as in [[a, b], [c, d]].")
        listed = [label for cluster in clusters for label in cluster]
        for label in listed:
            check_choice(f"label in the clusters of {task['name']}", label, task["labels"])
            if listed.count(label) > 1:
                raise ValueError(f"{place} has {label!r} in two clusters. Keep it in one.")

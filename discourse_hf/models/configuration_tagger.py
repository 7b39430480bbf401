"""The settings of a `DiscourseTagger`."""

from collections.abc import Mapping, Sequence
from typing import Any

from .configuration import DiscourseConfig, affordable_layers
from .errors import UserError
from .heads import HEADS, HierarchyHead
from .losses import DICE_LOSSES
from .suggestions import check_choice
from .task import Task

POOLINGS = ("mean", "end", "start", "token_mean", "learned", "sbert_wk")
AUGMENTATIONS = (
    "headline",
    "document",
    "document_arithmetic",
    "lead",
    "learned_position",
    "sinusoidal_position",
    "relative_position",
    "neighbours",
)
_WITH_OWN_LOSS = ("crf", "flat_hierarchy")


class DiscourseTaggerConfig(DiscourseConfig):
    """The settings of a tagger, each described in `docs/recipes.md`.

    ```python
    config = DiscourseTaggerConfig.from_pretrained("runs/own_corpus/model", dropout=0.1)
    ```

    The defaults here are the plain form, for large corpora. `from_encoder` starts from `starting_settings` instead.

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
        middle_layer: int = 0,
        standardise: bool = False,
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
        self.middle_layer = middle_layer
        self.standardise = standardise
        super().__init__(**kwargs)

    @classmethod
    def starting_settings(cls, encoder_config: Any, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings of the architecture that learns from few labels, under those that are given.

        An encoder's last layers serve what it was trained for, such as the similarity of topics, and a sentence's role
        shows more clearly below them.
        """
        depth = getattr(encoder_config, "num_hidden_layers", 0)
        defaults = {
            "context": "window" if "window_tokens" in given else "sentence",
            "window_tokens": 256,
            "augmentations": ["relative_position", "neighbours"],
            "lstm_size": 128,
            "dropout": 0.4,
            "standardise": True,
            "middle_layer": 0 if given.get("pooling") == "sbert_wk" else 2 * depth // 3,
            "trainable_layers": affordable_layers(encoder_config),
        }
        return defaults | dict(given)

    @property
    def vector_size(self) -> int:
        """The width of a sentence's vector, as it leaves the encoder."""
        return int(self.encoder_config.hidden_size) * (3 if self.middle_layer else 1)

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
            raise UserError("pooling: start needs context: sentence, since a window has only one start token.")
        if self.pooling == "sbert_wk" and (self.trainable_layers not in (0, []) or self.frozen_dropout):
            raise UserError(
                "pooling: sbert_wk reads a frozen encoder. Set trainable_layers: 0, without frozen_dropout."
            )
        self.check_rates("token_dropout")
        if self.token_dropout and (self.pooling != "mean" or self.trainable_layers in (0, [])):
            raise UserError("token_dropout needs pooling: mean and a trainable layer. Set token_dropout: 0.")
        for name in self.augmentations:
            check_choice("augmentation", name, AUGMENTATIONS)
        self.check_counts(window_tokens=8, learned_positions=2, lstm_size=1, middle_layer=0)
        if self.middle_layer and self.pooling == "sbert_wk":
            raise UserError("pooling: sbert_wk reads the layers in its own way. Set middle_layer: 0.")

    def check_head(self, task: Task) -> None:
        head, place = task.get("head", "linear"), f"the task {task['name']!r}"
        check_choice("head", head, HEADS)
        if "loss" in task:
            check_choice("loss", task["loss"], DICE_LOSSES)
        if head != "linear" and task["type"] != "multiclass":
            raise UserError(f"{place} is {task['type']}, and the {head} head needs one label a sentence. Remove head.")
        if (head in _WITH_OWN_LOSS) + ("loss" in task) + bool(task.get("class_weights")) > 1:
            raise UserError(
                f"{place} can have only one of a Dice loss, class_balance, and the crf or flat_hierarchy head."
            )
        if issubclass(HEADS[head], HierarchyHead) != bool(clusters := task.get("clusters", [])):
            raise UserError(f"{place}: give both clusters and a hierarchy or flat_hierarchy head, or neither.")
        if not all(isinstance(cluster, list) and cluster for cluster in clusters):
            raise UserError(f"{place}: clusters is a list of lists of labels, as in [[a, b], [c, d]].")
        listed = [label for cluster in clusters for label in cluster]
        for label in listed:
            check_choice(f"label in the clusters of {task['name']}", label, task["labels"])
            if listed.count(label) > 1:
                raise UserError(f"{place} has {label!r} in two clusters. Keep it in one.")

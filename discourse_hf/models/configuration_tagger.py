"""The settings of a `DiscourseTagger`."""

from collections.abc import Sequence
from typing import Any

from .configuration import DiscourseConfig, check_choice

AUGMENTATIONS = ("headline", "document", "document_arithmetic", "lead", "learned_position", "sinusoidal_position")


class DiscourseTaggerConfig(DiscourseConfig):
    """The defaults are the recommended form; `docs/recipes.md` describes every setting.

    A multilabel task also carries one threshold for each label.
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
        **kwargs: Any,
    ) -> None:
        self.context = context
        self.pooling = pooling
        self.window_tokens = window_tokens
        self.augmentations = list(augmentations)
        self.learned_positions = learned_positions
        self.lstm_size = lstm_size
        self.skip_connection = skip_connection
        super().__init__(**kwargs)

    def longest_window(self) -> tuple[str, int]:
        return "window_tokens", self.window_tokens

    def check_settings(self) -> None:
        super().check_settings()
        check_choice("context", self.context, ("window", "sentence"))
        check_choice("pooling", self.pooling, ("mean", "end"))
        for name in self.augmentations:
            check_choice("augmentation", name, AUGMENTATIONS)
        self.check_counts(window_tokens=8, learned_positions=2, lstm_size=1)

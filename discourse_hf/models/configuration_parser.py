"""The settings of a `DiscourseParser`."""

from collections.abc import Mapping
from typing import Any, cast

from transformers import PreTrainedConfig

from .configuration import DiscourseConfig
from .connectives import ParserTask, check_lexicon, starting_lexicon
from .errors import UserError
from .task import Task

# The value of `classifier` under which the parser labels implicit relations itself.
NO_CLASSIFIER = "none"
_TRAINED_LAYERS = 4


class DiscourseParserConfig(DiscourseConfig):
    """The settings of a shallow discourse parser, each described in `docs/parsing.md`.

    ```python
    config = DiscourseParserConfig(context_sentences=1, connective_threshold=0.7)
    ```

    A task's labels are senses, such as `contingency.cause.reason`. Its `lexicon` holds the known connectives, with
    their counts in the training data.
    """

    model_type = "discourse-parser"
    task_types = ("parse",)

    def __init__(
        self,
        *,
        window_tokens: int = 256,
        context_sentences: int = 2,
        context_words: int = 120,
        word_size: int = 256,
        reader_size: int = 96,
        connective_threshold: float = 0.5,
        implicit_threshold: float = 0.4,
        neighbour_threshold: float = 0.5,
        own_neighbour_threshold: float = 0.2,
        classifier: str = "relations",
        **kwargs: Any,
    ) -> None:
        self.window_tokens = window_tokens
        self.context_sentences = context_sentences
        self.context_words = context_words
        self.word_size = word_size
        self.reader_size = reader_size
        self.connective_threshold = connective_threshold
        self.implicit_threshold = implicit_threshold
        self.neighbour_threshold = neighbour_threshold
        self.own_neighbour_threshold = own_neighbour_threshold
        self.classifier = classifier
        super().__init__(**{"dropout": 0.15, "label_smoothing": 0.0, **kwargs})

    @classmethod
    def starting_settings(cls, encoder_config: PreTrainedConfig, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return a new model's settings. The top four layers of its encoder train, unless `given` says otherwise."""
        return {"trainable_layers": min(_TRAINED_LAYERS, encoder_config.num_hidden_layers), **given}

    def longest_window(self) -> tuple[str, int]:
        return "window_tokens", self.window_tokens

    def check_settings(self) -> None:
        super().check_settings()
        self.check_counts(window_tokens=16, context_sentences=1, context_words=1, word_size=2, reader_size=1)
        self.check_rates("connective_threshold", "implicit_threshold", "neighbour_threshold", "own_neighbour_threshold")
        if self.word_size % 2:
            raise UserError(f"word_size is {self.word_size}; it must be even, since two LSTMs give half of it each.")
        if not (isinstance(self.classifier, str) and self.classifier):
            raise UserError(
                f"classifier is {self.classifier!r}; it must name a relation classifier, or be '{NO_CLASSIFIER}'."
            )

    def check_head(self, task: Task) -> None:
        super().check_head(task)
        check_lexicon(cast(ParserTask, task).setdefault("lexicon", starting_lexicon()), task["name"])

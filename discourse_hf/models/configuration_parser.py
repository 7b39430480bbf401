"""This module holds the settings of a `DiscourseParser`."""

from collections.abc import Mapping
from typing import Any, cast

from transformers import PreTrainedConfig

from .configuration import DiscourseConfig
from .connectives import ParserTask, check_lexicon, starting_lexicon
from .errors import UserError
from .task import Task

# With this value of `classifier`, the parser labels implicit relations itself.
NO_CLASSIFIER = "none"
_TRAINED_LAYERS = 4


class DiscourseParserConfig(DiscourseConfig):
    """The settings of a shallow discourse parser.

    ```python
    config = DiscourseParserConfig(context_sentences=1, connective_threshold=0.7)
    ```

    A task's labels are senses, such as `contingency.cause.reason`. Its `lexicon` holds the known connectives, with
    their counts in the training data. The settings of `DiscourseConfig` apply as well.

    Args:
        window_tokens: The number of tokens in a window of the encoder. Default: 256.
        context_sentences: How many sentences before a connective may hold its arguments. Default: 2.
        context_words: How many words on either side of a connective may hold its arguments. Default: 120.
        word_size: The width of each word's vector. It must be even. Default: 256.
        reader_size: The width of each direction of the BiLSTM that finds the arguments. Default: 96.
        connective_threshold: The lowest probability at which a candidate counts as a connective. Default: 0.5.
        implicit_threshold: The lowest probability at which an implicit relation inside a sentence is kept. Default:
            0.4.
        neighbour_threshold: The lowest probability at which a relation between two sentences is kept, if the relation
            classifier gives that probability. Default: 0.5.
        own_neighbour_threshold: The same threshold for the parser's own probability. It applies if there is no
            classifier, or if the classifier has no head for neighbouring sentences. Default: 0.2.
        classifier: The relation classifier that labels the implicit relations: a bundled name, a folder or a name on
            the Hub. With `none`, the parser labels them itself. Default: `relations`.
        trainable_layers: How many of the encoder's top layers are trained, from 0. `all` trains the embeddings too. A
            list such as `[9, 12]` names the layers, counted from 1, with 0 for the embeddings. Default: 4.
        dropout: The dropout rate in the layers above the encoder. Default: 0.15.
        label_smoothing: The label smoothing of the loss for senses. Default: 0.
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
    def starting_settings(cls, encoder_config: PreTrainedConfig, given: Mapping[str, object]) -> dict[str, object]:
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

"""This module holds the settings of a `DiscourseTagger`."""

from collections.abc import Mapping, Sequence
from typing import Any

from transformers import PreTrainedConfig

from .configuration import DiscourseConfig, default_trainable_layers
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
    """The settings of a sentence tagger.

    ```python
    config = DiscourseTaggerConfig.from_pretrained("runs/own_corpus/model", dropout=0.1)
    ```

    There are two sets of defaults. A new model usually gets the architecture for few labels, which "Default" describes
    below. A recipe gives the windowed architecture to a corpus of 4,000 labelled sentences or more, if the encoder is a
    RoBERTa, BERT, CamemBERT, XLM-R or ModernBERT of base size or larger. A config that is built directly has the
    windowed defaults too.

    The settings of `DiscourseConfig` apply as well.

    Args:
        context: What the encoder reads at once. `window` packs the headline and the sentences into windows, so that
            each sentence sees its neighbours. `sentence` encodes each sentence alone, as the paper does. Default:
            `sentence`, unless `window_tokens` is set. Windowed: `window`.
        pooling: How a sentence's tokens become one vector. `mean` averages them before the last layer, and passes the
            mean through that layer. `end` takes the end token, as the paper does. `start` takes the start token, and
            needs `context: sentence`. `token_mean` averages the tokens after the last layer, as Sentence-BERT does.
            `learned` is the same mean with learned token weights. `sbert_wk` is SBERT-WK (Wang and Kuo 2020), and needs
            `trainable_layers: 0`. Default: `mean`.
        window_tokens: The number of tokens in a window. Default: 256. Windowed: 512.
        augmentations: A list of the features that join each sentence's vector S before the BiLSTM. `headline` is the
            headline's vector. `document` is D, the mean of the document's vectors under learned attention weights.
            `document_arithmetic` is D * S and D - S. `sinusoidal_position` is 64 sines and cosines of the sentence's
            number. `learned_position` is a learned vector, which is added to S. `lead` is S times the mean of the
            headline and the first sentence. `relative_position` describes how far into the document the sentence
            stands. `neighbours` is a weighted mean of the eight sentences on either side, and only the heads read it.
            The last three are not in the paper. Default: `[relative_position, neighbours]`. Windowed:
            `[learned_position, lead]`, with `relative_position` if most documents have over 40 sentences.
        learned_positions: The number of position vectors for `learned_position`. Later sentences share the last one.
            Default: 40.
        lstm_size: The width of each direction of the BiLSTM over sentences. Default: 128. Windowed: 256.
        skip_connection: Whether the heads read the sentence's own vector as well as the BiLSTM's output. Default: true.
        token_dropout: The share of the tokens that are dropped at the lowest trainable layer in training, which makes a
            step cheaper. That layer still attends over them. It needs `pooling: mean`. Default: 0.
        middle_layer: An encoder layer that gives each sentence two more vectors: the mean of its tokens, and a mean
            that favours its first tokens. 0 turns this off. Default: the layer at two thirds of the encoder's depth.
            Windowed: 0.
        standardise: Whether each dimension of the sentence vectors is standardised. The mean and the deviation are
            measured on the training text before the first step. Default: true. Windowed: false.
        trainable_layers: How many of the encoder's top layers are trained, from 0. `all` trains the embeddings too. A
            list such as `[9, 12]` names the layers, counted from 1, with 0 for the embeddings. Default: 4 for a
            base-size encoder, more for a smaller one, and at least 2. Windowed: 2.
        dropout: The dropout rate before and after the BiLSTM. Default: 0.4. Windowed: 0.2.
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
    def starting_settings(cls, encoder_config: PreTrainedConfig, given: Mapping[str, object]) -> dict[str, object]:
        """Return the settings of the architecture for few labels, updated with those that are given.

        It reads a middle layer too. An encoder's last layers serve what it was trained for, such as the similarity of
        topics, and a sentence's role shows more clearly below them.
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
            "trainable_layers": default_trainable_layers(encoder_config),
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

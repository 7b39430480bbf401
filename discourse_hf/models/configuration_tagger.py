"""The settings of a `DiscourseTagger`."""

import inspect
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from typing import Any

from transformers import AutoConfig, PreTrainedConfig

FORMAT_VERSION = 1
ENCODER_TYPES = ("roberta", "bert", "xlm-roberta", "modernbert")
TASK_TYPES = ("multiclass", "multilabel")
AUGMENTATIONS = ("headline", "document", "document_arithmetic", "lead", "learned_position", "sinusoidal_position")


def check_choice(kind: str, value: object, valid: Collection[str]) -> None:
    if value not in list(valid):
        nearest = "".join(f" Did you mean {name!r}?" for name in get_close_matches(str(value), valid, n=1, cutoff=0))
        raise ValueError(f"unknown {kind} {value!r}.{nearest} Valid: {', '.join(valid)}.")


def _check_integer(name: str, value: object, minimum: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < minimum:
        raise ValueError(f"{name} is {value!r}; it must be a whole number, {minimum} or more.")


class DiscourseTaggerConfig(PreTrainedConfig):
    """The defaults are the recommended form; `docs/recipes.md` describes every setting.

    `tasks` is a list of `{"name", "labels", "type"}`, the primary task first. A multilabel task also carries one
    threshold for each label. It is a list because config.json sorts keys, which would reorder the heads.
    """

    model_type = "discourse-tagger"
    sub_configs = {"encoder_config": AutoConfig}  # noqa: RUF012

    def __init__(
        self,
        *,
        encoder_config: PreTrainedConfig | dict[str, Any] | None = None,
        tasks: Sequence[dict[str, Any]] = (),
        context: str = "window",
        pooling: str = "mean",
        window_tokens: int = 512,
        trainable_layers: int | str = 2,
        frozen_dropout: bool = False,
        augmentations: Sequence[str] = ("learned_position", "lead"),
        learned_positions: int = 40,
        lstm_size: int = 256,
        skip_connection: bool = True,
        dropout: float = 0.2,
        label_smoothing: float = 0.05,
        format_version: int = FORMAT_VERSION,
        **kwargs: Any,
    ) -> None:
        if format_version > FORMAT_VERSION:
            raise ValueError(
                f"this model has format version {format_version}, and the installed discourse_hf reads up to "
                f"{FORMAT_VERSION}. Upgrade the package."
            )
        if isinstance(encoder_config, dict):
            encoder_config = AutoConfig.for_model(**encoder_config)
        self.encoder_config: Any = encoder_config
        self.tasks = [_checked_task(task) for task in tasks]
        self.context = context
        self.pooling = pooling
        self.window_tokens = window_tokens
        self.trainable_layers = trainable_layers
        self.frozen_dropout = frozen_dropout
        self.augmentations = list(augmentations)
        self.learned_positions = learned_positions
        self.lstm_size = lstm_size
        self.skip_connection = skip_connection
        self.dropout = dropout
        self.label_smoothing = label_smoothing
        self.format_version = format_version
        self._check_settings()
        if encoder_config is not None:
            self._check_encoder()
        super().__init__(**kwargs)

    @classmethod
    def settings(cls) -> dict[str, Any]:
        """The type of each setting that a user chooses."""
        parameters = inspect.signature(cls.__init__).parameters
        fixed = ("self", "kwargs", "encoder_config", "tasks", "format_version")
        return {name: parameter.annotation for name, parameter in parameters.items() if name not in fixed}

    @classmethod
    def check_keys(cls, keys: Iterable[str]) -> None:
        """A config keeps any keyword that it is given, so a misspelt setting would be ignored in silence."""
        for key in keys:
            check_choice("model setting", key, list(cls.settings()))

    @property
    def task_names(self) -> list[str]:
        return [task["name"] for task in self.tasks]

    @property
    def frozen_layers(self) -> int | None:
        """How many layers lie frozen above the frozen embeddings; None when the whole encoder trains."""
        if self.trainable_layers == "all":
            return None
        return int(self.encoder_config.num_hidden_layers) - int(self.trainable_layers)

    def task_index(self, name: str | None) -> int:
        """The position of a task's head. None means the primary task."""
        if name is None:
            return 0
        check_choice("task", name, self.task_names)
        return self.task_names.index(name)

    def task(self, name: str | None) -> dict[str, Any]:
        return self.tasks[self.task_index(name)]

    def _check_settings(self) -> None:
        check_choice("context", self.context, ("window", "sentence"))
        check_choice("pooling", self.pooling, ("mean", "end"))
        for name in self.augmentations:
            check_choice("augmentation", name, AUGMENTATIONS)
        for name, minimum in (("window_tokens", 8), ("learned_positions", 2), ("lstm_size", 1)):
            _check_integer(name, getattr(self, name), minimum)
        if self.trainable_layers != "all":
            _check_integer("trainable_layers", self.trainable_layers, 0)
        for name in ("dropout", "label_smoothing"):
            if not 0 <= getattr(self, name) < 1:
                raise ValueError(f"{name} is {getattr(self, name)!r}; it must be at least 0 and below 1.")
        if len(set(self.task_names)) < len(self.tasks):
            raise ValueError(f"two tasks share a name among {self.task_names}. Give each its own.")

    def _check_encoder(self) -> None:
        encoder = self.encoder_config
        check_choice("encoder type", encoder.model_type, ENCODER_TYPES)
        if (self.frozen_layers or 0) < 0:
            raise ValueError(
                f"trainable_layers is {self.trainable_layers}; this encoder allows 0 to "
                f"{encoder.num_hidden_layers}, or 'all'."
            )
        limit = encoder.max_position_embeddings - first_position(encoder)
        if self.window_tokens > limit:
            raise ValueError(f"window_tokens is {self.window_tokens}; this encoder allows at most {limit}.")


def first_position(encoder_config: Any) -> int:
    """RoBERTa's family counts positions from just after the padding token's id."""
    return int(encoder_config.pad_token_id) + 1 if "roberta" in encoder_config.model_type else 0


def _checked_task(task: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(task, dict) or not task.get("name") or not task.get("labels"):
        raise ValueError(f"a task needs a name and labels, as in {{'name': 'role', 'labels': ['a', 'b']}}: {task!r}.")
    checked = {**task, "labels": list(task["labels"]), "type": task.get("type", "multiclass")}
    check_choice("task type", checked["type"], TASK_TYPES)
    if len(set(checked["labels"])) < len(checked["labels"]):
        raise ValueError(f"the task {task['name']!r} lists a label twice. List each once.")
    if checked["type"] == "multilabel":
        checked.setdefault("thresholds", [0.5] * len(checked["labels"]))
        if len(checked["thresholds"]) != len(checked["labels"]):
            raise ValueError(f"the task {task['name']!r} needs one threshold for each label.")
    return checked

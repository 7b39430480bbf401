"""This module holds the settings that all three models share."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, ClassVar, Self, cast

from transformers import CONFIG_MAPPING, AutoConfig, PreTrainedConfig

from .errors import UserError
from .suggestions import check_choice
from .task import Task

# The ids are strings in a config that was read from JSON.
IdToLabel = Mapping[int, str] | Mapping[str, str]

FORMAT_VERSION = 2
# This is the name of a task that was given by its labels alone.
PLAIN_TASK = "labels"
LABEL_KEYS = ("tasks", "id2label", "label2id", "num_labels", "problem_type")
_PROBLEM_TYPES = ("single_label_classification", "multi_label_classification")
# These encoders run layer by layer, without padding. Any other runs through its own `forward`.
UNPADDED_TYPES = ("roberta", "bert", "camembert", "xlm-roberta", "modernbert")
_POSITIONS_AFTER_PADDING = ("roberta", "camembert", "mpnet", "longformer", "data2vec-text", "xmod")
_TRAINED_BASE_LAYERS, _BASE_WIDTH = 4, 768
# These keys of a task say how its head is trained, and not what it predicts.
_TRAINING_KEYS = ("class_weights", "rare_boost", "loss", "frozen_head")
_TASK_NUMBERS: dict[str, tuple[str, Callable[[float], bool]]] = {
    "temperature": ("a number above 0", lambda value: 0 < value < math.inf),
    "thresholds": ("from 0 to 1", lambda value: 0 <= value <= 1),
    "class_weights": ("above 0", lambda value: 0 < value < math.inf),
    "unweighting": ("from 0 to 1", lambda value: 0 <= value <= 1),
    "rare_boost": ("from 0 to 1", lambda value: 0 <= value <= 1),
}


def first_position(encoder_config: PreTrainedConfig) -> int:
    """Return the position id of a window's first token. RoBERTa's family counts from just after the padding id."""
    in_family = any(name in encoder_config.model_type for name in _POSITIONS_AFTER_PADDING)
    return int(encoder_config.pad_token_id) + 1 if in_family else 0


def default_trainable_layers(encoder_config: PreTrainedConfig) -> int:
    """Return how many of the encoder's layers are trained by default.

    The number is 4 for a base-size encoder, more for a narrower one, and at least 2, so that training costs about the
    same. It never exceeds the encoder's depth.
    """
    depth, width = getattr(encoder_config, "num_hidden_layers", 0), getattr(encoder_config, "hidden_size", 1)
    return min(depth, max(2, int(_TRAINED_BASE_LAYERS * (_BASE_WIDTH / width) ** 2)))


def _in_order(id2label: IdToLabel) -> list[str]:
    """Return the labels in the order of their ids, which must run from 0 without a gap."""
    names = {int(index): label for index, label in id2label.items()}
    if sorted(names) != list(range(len(names))):
        raise UserError(f"the labels have the ids {sorted(names)}. Number them from 0 to {len(names) - 1}.")
    return [label for _, label in sorted(names.items())]


class DiscourseConfig(PreTrainedConfig):
    """The base class of the models' configs, with the settings that they all share.

    `tasks` is a list of `{"name", "labels", "type"}`, with the primary task first. It is a list because config.json
    sorts keys, which would reorder the heads. `id2label`, `label2id` and `num_labels` describe the first task.

    Args:
        trainable_layers: How many of the encoder's top layers are trained, from 0. `all` trains the embeddings too. A
            list such as `[9, 12]` names the layers, counted from 1, with 0 for the embeddings. Default: 2.
        kept_layers: How many of the encoder's lowest layers are used and saved. Fewer layers make the model faster.
            Default: 0, which keeps all of them.
        frozen_dropout: Whether the frozen layers use dropout in training. This turns the frozen-layer cache off.
            Default: false.
        dropout: The dropout rate in the layers above the encoder. Default: 0.2.
        label_smoothing: The label smoothing of the classification loss. Default: 0.05.
        language: The language that the model may label, as an ISO 639 code. Give `any` for a multilingual encoder that
            should label other languages too. Default: the language of the training text.
    """

    sub_configs = {"encoder_config": AutoConfig}  # noqa: RUF012
    # The first task type is the default.
    task_types: ClassVar[tuple[str, ...]] = ()
    # A model that was saved before one of these settings existed gets this value, and not today's default.
    earlier_settings: ClassVar[dict[str, object]] = {}

    def __init__(
        self,
        *,
        encoder_config: PreTrainedConfig | dict[str, object] | None = None,
        tasks: Sequence[Task] = (),
        trainable_layers: int | str | Sequence[int] = 2,
        kept_layers: int = 0,
        frozen_dropout: bool = False,
        dropout: float = 0.2,
        label_smoothing: float = 0.05,
        language: str | None = None,
        trained_on: Sequence[str] = (),
        format_version: int = FORMAT_VERSION,
        **kwargs: Any,
    ) -> None:
        if format_version > FORMAT_VERSION:
            raise UserError(
                f"this model has format version {format_version}, and the installed discourse_hf reads up to "
                f"{FORMAT_VERSION}. Upgrade the package."
            )
        if isinstance(encoder_config, dict):
            if "auto_map" in encoder_config and encoder_config["model_type"] not in CONFIG_MAPPING:
                raise UserError(
                    f"this model's encoder, {encoder_config['model_type']}, has code of its own. Load the model with "
                    "from_pretrained(..., trust_remote_code=True) of discourse_hf's model class."
                )
            encoder_config = AutoConfig.for_model(**encoder_config)
        self.encoder_config: PreTrainedConfig = encoder_config
        if not isinstance(tasks, list | tuple):
            raise UserError(
                f"tasks is {tasks!r:.60}; it must be a list such as [{{'name': 'x', 'labels': ['a', 'b']}}]."
            )
        self.tasks = [self._checked_task(task) for task in tasks]
        self.trainable_layers = list(trainable_layers) if isinstance(trainable_layers, tuple) else trainable_layers
        self.kept_layers = kept_layers
        self.frozen_dropout = frozen_dropout
        self.dropout = dropout
        self.label_smoothing = label_smoothing
        self.language = language
        # Earlier releases kept the record of training documents here. It moves to `model.training_record`.
        self.trained_on = sorted(trained_on)
        self.format_version = format_version
        self._set_first_task(**{key: kwargs.pop(key, None) for key in LABEL_KEYS[1:]})
        if not __name__.startswith("transformers_modules"):
            # The package has the pipelines, and with this entry `pipeline` would demand trust_remote_code.
            kwargs.pop("custom_pipelines", None)
        self.check_settings()
        if encoder_config is not None:
            self.check_encoder()
        super().__init__(**kwargs)

    @classmethod
    def from_dict(cls, config_dict: dict[str, object], **kwargs: object) -> Self | tuple[Self, dict[str, object]]:
        """Build a config from stored settings. The changes in `kwargs` are checked, which transformers would not do."""
        changes = {key: kwargs.pop(key) for key in (*cls.settings(), *LABEL_KEYS) if key in kwargs}
        return super().from_dict(cls.earlier_settings | config_dict | changes, **kwargs)

    def to_dict(self) -> dict[str, object]:
        """Return the settings that are saved. They hold no digests of training texts, since configs are pushed."""
        settings = super().to_dict()
        settings.pop("trained_on", None)
        return settings

    @property
    def id2label(self) -> dict[int, str]:
        return dict(enumerate(self.tasks[0]["labels"] if self.tasks else []))

    @id2label.setter
    def id2label(self, names: IdToLabel | None) -> None:
        """Rename the first task's labels. With another number of names, a new task takes its place."""
        if not names or (labels := _in_order(names)) == list(self.id2label.values()):
            return
        if len(labels) != self.num_labels:
            return self._set_first_task(id2label=names)
        task, renamed = self.tasks[0], dict(zip(self.tasks[0]["labels"], labels, strict=True))
        if "clusters" in task:
            task["clusters"] = [[renamed[label] for label in cluster] for cluster in task["clusters"]]
        if "meanings" in task:
            task["meanings"] = {renamed[label]: meaning for label, meaning in task["meanings"].items()}
        self.tasks[0] = self._checked_task({**task, "labels": labels})

    @property
    def label2id(self) -> dict[str, int]:
        return {label: index for index, label in self.id2label.items()}

    @label2id.setter
    def label2id(self, indices: Mapping[str, int] | None) -> None:
        self.id2label = {index: label for label, index in (indices or {}).items()}

    def _set_first_task(
        self,
        id2label: IdToLabel | None = None,
        label2id: Mapping[str, int] | None = None,
        num_labels: int | None = None,
        problem_type: str | None = None,
    ) -> None:
        """Apply transformers' own label arguments. If they differ from the first task's, a new task replaces it."""
        first = self.tasks[0] if self.tasks else Task(name="", labels=[], type=self.task_types[0])
        labels, kind = first["labels"], first["type"]
        if named := id2label or {index: label for label, index in (label2id or {}).items()}:
            labels = _in_order(named)
        elif num_labels not in (None, len(labels)):
            labels = [f"LABEL_{index}" for index in range(num_labels or 0)]
        if num_labels not in (None, len(labels)):
            raise UserError(f"num_labels is {num_labels}, and {len(labels)} labels are named. Leave it out.")
        if problem_type:
            kinds = dict(zip(_PROBLEM_TYPES, self.task_types, strict=False))
            check_choice("problem_type", problem_type, kinds)
            kind = kinds[problem_type]
        if (labels, kind) != (first["labels"], first["type"]):
            task = self._checked_task(Task(name=PLAIN_TASK, labels=labels, type=kind))
            self.tasks = [task, *(other for other in self.tasks[1:] if other["name"] != PLAIN_TASK)]

    @classmethod
    def settings(cls) -> dict[str, object]:
        """Return the type of each setting that a user chooses."""
        parameters = {
            **inspect.signature(cls.__init__).parameters,
            **inspect.signature(DiscourseConfig.__init__).parameters,
        }
        fixed = ("self", "kwargs", "encoder_config", "tasks", "trained_on", "format_version")
        return {name: parameter.annotation for name, parameter in parameters.items() if name not in fixed}

    @classmethod
    def check_keys(cls, keys: Iterable[str]) -> None:
        """Refuse unknown settings. A config keeps any keyword, so a misspelt one would be ignored in silence."""
        for key in keys:
            check_choice("model setting", key, list(cls.settings()))

    @classmethod
    def starting_settings(cls, encoder_config: PreTrainedConfig, given: Mapping[str, object]) -> dict[str, object]:
        """Return a new model's settings: those given, and defaults that suit its encoder."""
        return dict(given)

    @property
    def task_names(self) -> list[str]:
        return [task["name"] for task in self.tasks]

    @property
    def trained_layers(self) -> Sequence[int]:
        """The numbers of the layers that train, from 1; the embeddings are 0."""
        chosen, depth = self.trainable_layers, int(self.encoder_config.num_hidden_layers)
        if isinstance(chosen, list):
            return chosen
        return range(0 if chosen == "all" else depth + 1 - cast(int, chosen), depth + 1)

    @property
    def frozen_layers(self) -> int | None:
        """How many layers lie below the lowest that trains; None when the embeddings train."""
        lowest = min(self.trained_layers, default=int(self.encoder_config.num_hidden_layers) + 1)
        return lowest - 1 if lowest else None

    def task_index(self, name: str | None) -> int:
        """Return the position of a task's head. None means the primary task."""
        if name is None:
            return 0
        check_choice("task", name, self.task_names)
        return self.task_names.index(name)

    def task(self, name: str | None) -> Task:
        """Return the task of this name. None means the primary task."""
        return self.tasks[self.task_index(name)]

    def chosen_tasks(self, choice: str | Sequence[str] | None) -> list[Task]:
        """Return the tasks for one name, for several (as a list, or with commas), or for `all`.

        If a task is itself called `all`, or has a comma in its name, that task is meant.
        """
        names: Sequence[str | None]
        if not choice or choice in self.task_names:
            names = [str(choice) if choice else None]
        elif isinstance(choice, str):
            names = self.task_names if choice == "all" else [name.strip() for name in choice.split(",")]
        else:
            names = choice
        return [self.task(name) for name in dict.fromkeys(names)]

    @staticmethod
    def continued_task(known: Task, task: Task) -> Task:
        """Return the config entry with which the trained head `known` goes on training on `task`.

        The head keeps its labels, and takes its training settings, such as class weights, from `task`.
        """
        if task["type"] != known["type"] or not set(task["labels"]) <= set(known["labels"]):
            raise UserError(
                f"the model's task {task['name']!r} is {known['type']} with the labels {', '.join(known['labels'])}; "
                f"the new one is {task['type']} with {', '.join(task['labels'])}. Give it another name, for a new head."
            )
        if any(key in task and task.get(key) != known.get(key) for key in ("head", "clusters")):
            raise UserError(f"the model's task {task['name']!r} has another kind of head. Give this one another name.")
        kept = {key: value for key, value in known.items() if key not in _TRAINING_KEYS}
        entry = cast(Task, kept | {key: value for key, value in task.items() if key in _TRAINING_KEYS})
        if task.get("class_weights"):
            weights = dict(zip(task["labels"], task["class_weights"], strict=True))
            entry["class_weights"] = [weights.get(label, 1.0) for label in known["labels"]]
        return entry

    def longest_window(self) -> tuple[str, int]:
        """Return the setting that decides the longest window, and that window's length in tokens."""
        raise NotImplementedError

    def needs_single_layers(self) -> str | None:
        """Return the name of a setting that needs the encoder to run one layer at a time, or None if none does."""
        return None

    def check_settings(self) -> None:
        """Refuse settings that are out of range or that exclude each other."""
        if not all(type(number) is int and number >= 0 for number in self._layer_numbers()):
            raise UserError(
                f"trainable_layers is {self.trainable_layers!r}; it must be a whole number, 0 or more, or 'all', or a "
                "list of layers such as [9, 12]."
            )
        self.check_rates("dropout", "label_smoothing")
        self.check_counts(kept_layers=0)
        if len(set(self.task_names)) < len(self.tasks):
            raise UserError(f"two tasks share a name among {self.task_names}. Give each its own.")

    def check_head(self, task: Task) -> None:
        """Refuse a task whose head this kind of model cannot build."""
        if given := [key for key in ("head", "clusters", "loss") if key in task]:
            raise UserError(f"the task {task['name']!r} sets {given[0]}, which is for sentence taggers. Remove it.")

    def check_rates(self, *names: str) -> None:
        """Refuse any of these settings that is not at least 0 and below 1."""
        for name in names:
            if not 0 <= getattr(self, name) < 1:
                raise UserError(f"{name} is {getattr(self, name)!r}; it must be at least 0 and below 1.")

    def check_counts(self, **minimums: int) -> None:
        """Refuse any of these settings that is not a whole number, or is below its minimum."""
        for name, minimum in minimums.items():
            value = getattr(self, name)
            if isinstance(value, bool) or not isinstance(value, int) or value < minimum:
                raise UserError(f"{name} is {value!r}; it must be a whole number, {minimum} or more.")

    def _layer_numbers(self) -> list[int]:
        chosen = self.trainable_layers
        return chosen if isinstance(chosen, list) else [] if chosen == "all" else [cast(int, chosen)]

    def check_encoder(self) -> None:
        """Refuse an encoder that does not fit the settings."""
        encoder = self.encoder_config
        if encoder.is_encoder_decoder or not hasattr(encoder, "vocab_size"):
            raise UserError(f"a {encoder.model_type} model is not a text encoder. Name one such as BERT or MPNet.")
        if self.kept_layers not in (0, encoder.num_hidden_layers):
            raise UserError(
                f"kept_layers is {self.kept_layers}, and this encoder has {encoder.num_hidden_layers} layers. Only a "
                "new model, on an encoder that is given by its name, can keep fewer."
            )
        if any(number > encoder.num_hidden_layers for number in self._layer_numbers()):
            raise UserError(
                f"trainable_layers is {self.trainable_layers}; this encoder allows 0 to "
                f"{encoder.num_hidden_layers}, or 'all'."
            )
        if (middle := getattr(self, "middle_layer", 0)) >= encoder.num_hidden_layers:
            raise UserError(f"middle_layer is {middle}; this encoder allows 0 to {encoder.num_hidden_layers - 1}.")
        if encoder.model_type not in UNPADDED_TYPES and (setting := self.needs_single_layers()):
            raise UserError(f"{setting} needs an encoder of the types {', '.join(UNPADDED_TYPES)}. Remove it.")
        setting, length = self.longest_window()
        limit = getattr(encoder, "max_position_embeddings", 0) - first_position(encoder)
        if length > limit > 0:
            raise UserError(f"{setting} gives windows of {length} tokens; this encoder allows at most {limit}.")

    def _checked_task(self, task: Task) -> Task:
        """Return a checked copy of a task, with its default type and thresholds filled in."""
        if not isinstance(task, dict) or not task.get("name") or not task.get("labels"):
            raise UserError(f"a task needs a name and labels, as in {{'name': 'x', 'labels': ['a', 'b']}}: {task!r}.")
        checked: Task = {**task, "labels": list(task["labels"]), "type": task.get("type", self.task_types[0])}
        check_choice("task type", checked["type"], self.task_types)
        if len(set(checked["labels"])) < len(checked["labels"]):
            raise UserError(f"the task {task['name']!r} lists a label twice. List each once.")
        if checked["type"] == "multilabel":
            checked.setdefault("thresholds", [0.5] * len(checked["labels"]))
            if len(checked["thresholds"]) != len(checked["labels"]):
                raise UserError(f"the task {task['name']!r} needs one threshold for each label.")
        for key, (words, holds) in _TASK_NUMBERS.items():
            values = checked.get(key, [])
            for value in values if isinstance(values, list | tuple) else [values]:
                if isinstance(value, bool) or not isinstance(value, Real) or not holds(float(value)):
                    raise UserError(f"{key} of the task {task['name']!r} has {value!r}; it must be {words}.")
        self.check_head(checked)
        return checked

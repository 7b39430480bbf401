"""This module holds the model classes that the package exports, which can open any stored format and push to the Hub.

Their parent classes in `models/` are the remote code that a saved folder carries.
"""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from torch import Tensor
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers.dynamic_module_utils import custom_object_save
from transformers.pipelines import PIPELINE_REGISTRY
from transformers.utils import ADAPTER_CONFIG_NAME, CONFIG_NAME, SAFE_WEIGHTS_NAME

from ..models.base import DiscourseModel
from ..models.configuration import LABEL_KEYS, DiscourseConfig
from ..models.errors import UserError
from ..models.modeling_parser import DiscourseParser as SavedParser
from ..models.modeling_relation import RelationClassifier as SavedClassifier
from ..models.modeling_tagger import DiscourseTagger as SavedTagger
from ..models.parsing import DiscourseParsingPipeline
from ..models.pipelines import DiscoursePipeline, DiscourseRelationPipeline, DiscourseTaggingPipeline
from ..models.stored_files import HubOptions, Source, hub_options, load_tokenizer, stored_file
from ..models.task import Task
from ..models.training_record import TrainingRecord
from .bare_encoders import cut_to_layers, load_encoder, trust_encoder
from .cards import CARD_FILE, read_card, with_metadata, write_card
from .compact import DELTA_FILE, EIGHT_BIT_FILE, Delta, read_tensors, restored, weights_digest, writing_weights
from .uploads import Repository, export_model

_DEFAULT_NAMES = (None, "default", "bundled")
_LOADING_OPTIONS = ("config", "dtype", "device_map", "trust_remote_code", "attn_implementation", "use_safetensors")


class PackagedModel(DiscourseModel):
    """The base class of the exported models, which adds the bundled names, bare encoders, cards and uploads."""

    # These are the folders of the bundled models, with the default first.
    bundled: ClassVar[tuple[str, ...]]
    saved_class: ClassVar[type[DiscourseModel]]
    pipeline_task: ClassVar[str]
    pipeline_class: ClassVar[type[DiscoursePipeline]]

    # This is the text of the model's README.md, which is saved and pushed with it.
    card: str | None = None
    # This is true while nothing above the encoder has been trained.
    is_new = False

    @property
    def is_bundled(self) -> bool:
        """Whether this is one of the package's own models, or an unchanged copy of one."""
        return self.training_record.is_bundled

    def weights_digest(self) -> str:
        """Return the SHA-256 of the weights, which identifies the model wherever it is stored. This reads them all."""
        return weights_digest(sorted(self.state_dict().items(), key=lambda item: item[0]))

    @classmethod
    def register(cls) -> None:
        """Make the Auto classes and `pipeline` know this model."""
        AutoConfig.register(cls.config_class.model_type, cls.config_class, exist_ok=True)
        AutoModel.register(cls.config_class, cls, exist_ok=True)
        default = {"model": (str(cls.located(None)), "main")}
        PIPELINE_REGISTRY.register_pipeline(
            cls.pipeline_task, pipeline_class=cls.pipeline_class, pt_model=cls, default=default, type="text"
        )

    @classmethod
    def located(cls, source: Source | None) -> Source:
        """Return the folder of a bundled model for its name, and any other source as it is.

        A local folder that holds a model wins over a bundled model of the same name.
        """
        if source is not None and (_holds_a_model(Path(source)) or _holds_a_model(Path(source, "model"))):
            return source
        if (name := cls.bundled[0] if source in _DEFAULT_NAMES else source) in cls.bundled:
            return Path(__file__).parent / str(name)
        if any(name in model.bundled for model in MODELS.values()):
            raise UserError(f"the bundled model {name!r} is not a {cls.__name__}. Take {' or '.join(cls.bundled)}.")
        return str(name)

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: Source | None = None, *args: Any, **kwargs: Any
    ) -> Self | Any:  # noqa: ANN401
        """Load a bundled model by its name, a trained one from a folder or the Hub, or a new one on a bare encoder.

        A folder may be a run's `model/`, `delta/` or `eight_bit/`. `id2label`, `num_labels` or `tasks` give a bare
        encoder its labels, and a trained model a new head where they are not its own. Settings of the config class,
        and transformers' own arguments, may follow.
        """
        if "state_dict" in kwargs:
            return super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        source, hub = cls.located(pretrained_model_name_or_path), hub_options(kwargs)
        kwargs.pop("adapter_kwargs", None)
        stored = PreTrainedConfig.get_config_dict(source, **hub)[0] or {}
        if stored.get("model_type") != cls.config_class.model_type:
            if (config := kwargs.get("config")) is not None:
                kwargs = {"id2label": config.id2label, "problem_type": config.problem_type} | kwargs
            cls._check_bare(source, stored, kwargs)
            return cls._on_bare_encoder(source, **kwargs)
        if kwargs.get("trust_remote_code"):
            trust_encoder(stored["encoder_config"], source, hub)
        loaded = super().from_pretrained(source, *args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        if not model.new_heads and (card := stored_file(source, CARD_FILE, hub)):
            model.card = read_card(card)
        return loaded

    @classmethod
    def _check_bare(cls, source: Source, stored: Mapping[str, object], arguments: Mapping[str, object]) -> None:
        """Refuse a source that is not a bare encoder, and a bare encoder that is given no labels."""
        if not stored and Path(source, "model", CONFIG_NAME).is_file():
            raise UserError(f"{source} is the folder of a run. Its model is {Path(source, 'model')}.")
        if not stored:
            raise UserError(f"{source} holds no {CONFIG_NAME} of a model. Name a folder that training saved.")
        what = f"{source} holds a {stored.get('model_type')} model, not a trained {cls.__name__}."
        if "encoder_config" in stored:
            raise UserError(f"{what} Name a model of the other kind.")
        if not any(arguments.get(key) for key in LABEL_KEYS):
            raise UserError(
                f"{what} Name a folder that training saved, or give a new model its labels: "
                f"{cls.__name__}.from_pretrained(encoder, id2label={{0: ..., 1: ...}})."
            )

    @classmethod
    def _on_bare_encoder(
        cls, source: Source, *, output_loading_info: bool = False, **kwargs: Any
    ) -> Self | tuple[Self, dict[str, set[str]]]:
        """Build a new model from the arguments of `from_pretrained`."""
        kwargs.pop("ignore_mismatched_sizes", None)
        labels = {key: kwargs.pop(key) for key in LABEL_KEYS if key in kwargs}
        model = cls.from_encoder(source, tasks=cls.config_class(**labels).tasks, **kwargs)
        info = {"missing_keys": model.report_new_weights(source, every_layer=True)}
        info |= {"unexpected_keys": set(), "mismatched_keys": set(), "error_msgs": set()}
        return (model, info) if output_loading_info else model

    @classmethod
    def from_encoder(
        cls,
        encoder: Source | PreTrainedModel,
        *,
        tasks: Sequence[Task],
        tokenizer: PreTrainedTokenizerBase | None = None,
        **settings: Any,
    ) -> Self:
        """Build an untrained model on a pretrained encoder: its name, or the loaded encoder with its `tokenizer`.

        `settings` are the config's. `revision`, `dtype` and the like go to the encoder's `from_pretrained`.
        """
        hub, is_name = hub_options(settings), isinstance(encoder, str | os.PathLike)
        loaded: PreTrainedModel = None if is_name else encoder
        loading = {key: settings.pop(key) for key in (*hub, *_LOADING_OPTIONS) if key in settings}
        outputs = {key: settings.pop(key) for key in ("output_hidden_states", "return_dict") if key in settings}
        cls.config_class.check_keys(settings)
        if not is_name and (tokenizer is None or loading):
            raise UserError("a loaded encoder needs tokenizer=..., and takes no arguments for loading.")
        if loading.get("trust_remote_code"):
            trust_encoder(PreTrainedConfig.get_config_dict(encoder, **hub)[0], encoder, hub)
        found = AutoConfig.from_pretrained(encoder, trust_remote_code=False, **hub) if is_name else loaded.config
        if is_name and (kept := settings.get("kept_layers")) and kept in range(found.num_hidden_layers):
            cut_to_layers(found, kept)
        settings = cls.config_class.starting_settings(found, settings) | outputs
        config = cls.config_class(encoder_config=found, tasks=tasks, **settings)
        module, own_tokenizer = (
            load_encoder(encoder, found, config.kept_layers, **loading) if is_name else (loaded.base_model, None)
        )
        if getattr(module, "pooler", None) is not None and not is_name:
            module.pooler = None  # a saved model is built without one
        if os.path.isdir(module.config.name_or_path):
            module.config.name_or_path = ""  # or the local path would be saved, and published, with the model
        config.encoder_config = module.config
        model = cls(config, module).to(module.device, module.dtype)
        model.tokenizer = own_tokenizer if tokenizer is None else tokenizer
        for task in config.tasks:
            model.start_head(model.head(task["name"]), task)
        model.start_layers()
        for standardiser in model.standardisers():
            standardiser.fit_in_training()
        model.new_heads, model.is_new = frozenset(config.task_names), True
        model.training_record = TrainingRecord()
        return model

    @classmethod
    def stored_parts(
        cls, source: Source, config: DiscourseConfig, hub: HubOptions
    ) -> tuple[dict[str, Tensor] | None, PreTrainedTokenizerBase]:
        """Return a stored model's weights and tokenizer, whether it is stored whole, as a `Delta` or in 8 bits.

        The weights are None if transformers can read them itself.
        """
        weights = None
        if whole := stored_file(source, SAFE_WEIGHTS_NAME, hub):
            # The adapter is merged in already, and transformers would add it again.
            weights = read_tensors(whole)[0] if stored_file(source, ADAPTER_CONFIG_NAME, hub) else None
        elif path := stored_file(source, DELTA_FILE, hub):
            return Delta.read(path).with_base(config)
        elif path := stored_file(source, EIGHT_BIT_FILE, hub):
            weights = restored(read_tensors(path)[0])
        elif stored_file(source, ADAPTER_CONFIG_NAME, hub):
            raise UserError(f"{source} holds only a peft adapter. Open it with PeftModel.from_pretrained(base, ...).")
        return weights, load_tokenizer(source, config.encoder_config, **hub)

    def save_pretrained(
        self, save_directory: str | os.PathLike[str], *, push_to_hub: bool = False, **kwargs: Any
    ) -> None:
        """Write the weights, the config, the tokenizer, the card, the code and the training record."""
        names = ("repo_id", "commit_message", "private", "token", "create_pr")
        upload, folder = {name: kwargs.pop(name) for name in names if name in kwargs}, Path(save_directory)
        self.config.auto_map = {"AutoModel": _reference(self.saved_class)}
        self.config.custom_pipelines = {
            self.pipeline_task: {"impl": _reference(self.pipeline_class), "pt": ["AutoModel"], "type": "text"}
        }
        try:
            with writing_weights(folder):
                super().save_pretrained(folder, **kwargs)
        finally:
            del self.config.custom_pipelines
        if not (kwargs.get("is_main_process", True) and folder.is_dir()):
            return
        own_code = [part for part in (self.encoder, self.encoder.config) if "transformers_modules" in part.__module__]
        for part in (*own_code, self.saved_class, self.pipeline_class):
            custom_object_save(part, folder)
        if self.card:
            write_card(self.card, folder)
        # transformers' own Trainer can upload every file of a checkpoint. Ours adds the record to its checkpoints.
        if not re.fullmatch(r"checkpoint-\d+", folder.name):
            self.training_record.save(folder)
        if push_to_hub:
            self.push_to_hub(upload.pop("repo_id", folder.name), **upload)

    def push_to_hub(
        self,
        repo_id: str,
        *,
        commit_message: str | None = None,
        commit_description: str | None = None,
        private: bool | None = None,
        token: str | bool | None = None,
        revision: str | None = None,
        create_pr: bool = False,
        tags: Sequence[str] | None = None,
    ) -> str:
        """Upload the weights, config, tokenizer, code and card, and nothing else. Return the commit's address."""
        repository = Repository.open(repo_id, private=private, token=token, create_pr=create_pr)
        with tempfile.TemporaryDirectory() as scratch:
            return repository.upload(
                export_model(self, Path(scratch)),
                card=with_metadata(self.card, tags=[*(self.model_tags or ()), *(tags or ())]),
                commit_message=commit_message or f"Upload {type(self).__name__}",
                commit_description=commit_description,
                revision=revision,
            )


def _holds_a_model(folder: Path) -> bool:
    config = folder / CONFIG_NAME
    return config.is_file() and b'"model_type"' in config.read_bytes()


def _reference(saved: type) -> str:
    """Return the name by which config.json refers to a class of the remote code."""
    return f"{saved.__module__.rpartition('.')[2]}.{saved.__name__}"


class DiscourseTagger(PackagedModel, SavedTagger):
    """A model that labels each sentence of a document with its role, after Spangher et al. (2021).

    ```python
    model = DiscourseTagger.from_pretrained("small")
    model.predict("The bridge closed on Monday. Repairs may take a year.")
    ```
    """

    bundled = ("tagger", "small", "multilingual", "general")
    saved_class = SavedTagger
    pipeline_task, pipeline_class = "discourse-tagging", DiscourseTaggingPipeline


class RelationClassifier(PackagedModel, SavedClassifier):
    """A model that classifies the relation between two spans, optionally with the re-anchoring of Dou et al. (2021).

    ```python
    model = RelationClassifier.from_pretrained("relations")
    model.predict({"arg1": "The road was flooded.", "arg2": "We had to turn back."})
    ```
    """

    bundled = ("relations",)
    saved_class = SavedClassifier
    pipeline_task, pipeline_class = "discourse-relation", DiscourseRelationPipeline


class DiscourseParser(PackagedModel, SavedParser):
    """A model that finds the discourse relations in raw text, each with its connective, arguments and sense.

    ```python
    model = DiscourseParser.from_pretrained("parser")
    model.predict("The plant closed because demand fell.")
    ```
    """

    bundled = ("parser",)
    saved_class = SavedParser
    pipeline_task, pipeline_class = "discourse-parsing", DiscourseParsingPipeline

    def open_classifier(self, name: str) -> RelationClassifier:
        """Load the relation classifier of this name: a bundled one, a folder, or one on the Hub."""
        classifier: RelationClassifier = RelationClassifier.from_pretrained(name, dtype=self.dtype)
        return classifier.eval()


# The key of each model is the schema of the corpora that it learns from.
MODELS: dict[str, type[PackagedModel]] = {
    "documents": DiscourseTagger,
    "pairs": RelationClassifier,
    "parses": DiscourseParser,
}
for _model in MODELS.values():
    _model.register()


def load_any_model(folder: Path) -> PackagedModel:
    """Load the model in a folder, whichever its kind."""
    found = (PreTrainedConfig.get_config_dict(folder)[0] or {}).get("model_type")
    kinds = {model.config_class.model_type: model for model in MODELS.values()}
    return kinds.get(found, DiscourseTagger).from_pretrained(folder)


def load_tagger(model: Source | None = None, **kwargs: Any) -> DiscourseTagger:
    """Load a tagger by its bundled name, its folder or its name on the Hub. Without a name, load the default one.

    ```python
    load_tagger("small").predict("The bridge closed on Monday. Repairs may take a year.")
    ```

    This is short for `DiscourseTagger.from_pretrained`.
    """
    return DiscourseTagger.from_pretrained(model, **kwargs)

"""The `discourse-tagging` and `discourse-relation` pipelines."""

import os
from typing import Any, ClassVar

from transformers import Pipeline

from .suggestions import check_choice


class DiscoursePipeline(Pipeline):
    """The model makes its own batches, so `batch_size` is accepted and has no effect."""

    model_type: ClassVar[str]
    options: ClassVar[tuple[str, ...]] = ("task", "embeddings", "precision")

    # The model carries its own tokenizer.
    _load_tokenizer = False
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        if model.config.model_type != self.model_type:
            raise ValueError(f"this pipeline needs a {self.model_type} model, not a {model.config.model_type} one.")
        super().__init__(model, *args, **kwargs)
        self.tokenizer = model.tokenizer

    def __call__(self, inputs: Any, *, batch_size: int | None = None, **options: Any) -> Any:
        return self.model.predict(inputs, **{**self._forward_params, **self._sanitize_parameters(**options)[1]})

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        # The stock method names this class in the config, after which loading would need trust_remote_code.
        self.model.save_pretrained(save_directory, **kwargs)

    def push_to_hub(self, repo_id: str, **options: Any) -> Any:
        return self.model.push_to_hub(repo_id, **options)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        options.pop("local_files_only", None)
        for name in options:
            check_choice("pipeline option", name, self.options)
        return {}, options, {}

    # The three stock stages, for one document. `__call__` does the same for many at once.
    def preprocess(self, input_: Any, **_: Any) -> dict[str, Any]:
        return {"document": input_}

    def _forward(self, input_tensors: dict[str, Any], **options: Any) -> Any:
        return self.model.predict([input_tensors["document"]], **options)

    def postprocess(self, model_outputs: Any, **_: Any) -> Any:
        return model_outputs[0]


class DiscourseTaggingPipeline(DiscoursePipeline):
    """Raw text in; sentences with offsets, labels and probabilities out. See `docs/python.md`."""

    model_type = "discourse-tagger"
    options = (*DiscoursePipeline.options, "splitter")


class DiscourseRelationPipeline(DiscoursePipeline):
    """`{"arg1", "arg2"}` in; `{"label", "score", "scores"}` out. See `docs/relations.md`."""

    model_type = "discourse-relation"

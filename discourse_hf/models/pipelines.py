"""This module holds the base class of the pipelines, and the `discourse-tagging` and `discourse-relation` pipelines."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from transformers import Pipeline

from .base import DiscourseModel
from .errors import UserError
from .prediction import Output, Predictor, Prepared, TaskChoice
from .suggestions import check_choice

# These are the options of `preprocess`, `_forward` and `postprocess`.
_STAGES = (("splitter",), ("task", "precision"), ("embeddings", "top_k", "function_to_apply"))
# Batches are made by their number of tokens, and no text is padded or cut.
_WITHOUT_EFFECT = ("batch_size", "num_workers", "padding", "truncation", "local_files_only")


class DiscoursePipeline(Pipeline):
    """The base class of the pipelines, which hands each stage to the model's predictor.

    Each stage takes or gives a list, since `_forward` runs as many inputs at once as fill the device.
    """

    model_type: ClassVar[str]

    # The model carries its own tokenizer.
    _load_tokenizer = False
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(self, model: DiscourseModel, *args: object, **kwargs: object) -> None:
        if model.config.model_type != self.model_type:
            raise UserError(f"this pipeline needs a {self.model_type} model, not a {model.config.model_type} one.")
        super().__init__(model, *args, **kwargs)
        self.tokenizer = model.tokenizer

    def __call__(self, inputs: object, **options: object) -> Any:  # noqa: ANN401
        """Return the results for one input or many, as `model.predict` does."""
        standing = (self._preprocess_params, self._forward_params, self._postprocess_params)
        before, during, after = map(dict.__or__, standing, self._sanitize_parameters(**options))
        return self._predictor().run_stages(
            inputs,
            lambda item: self.preprocess(item, **before)[0],
            partial(self.forward, **during),
            lambda output: self.postprocess([output], **after),
        )

    def _sanitize_parameters(self, **options: object) -> tuple[dict[str, object], ...]:
        for name in options:
            check_choice("pipeline option", name, sum(_STAGES, _WITHOUT_EFFECT))
        self.model.config.chosen_tasks(options.get("task"))
        return tuple({name: options[name] for name in names if name in options} for names in _STAGES)

    def preprocess(self, input_: object, **options: object) -> list[Prepared]:
        return [self._predictor(**options).prepare(input_)]

    def _forward(self, input_tensors: list[Prepared], task: TaskChoice = None, **options: object) -> Sequence[Output]:
        return self._predictor(**options).run(input_tensors, task)

    def postprocess(self, model_outputs: Sequence[Output], **options: Any) -> object:
        return self._predictor().finish(*model_outputs, **options)

    def _predictor(self, **options: object) -> Predictor[object]:
        return self.model.predictor_class(self.model, **options)

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: object) -> None:
        self.model.save_pretrained(save_directory, **kwargs)

    def push_to_hub(self, repo_id: str, **options: object) -> str:
        return self.model.push_to_hub(repo_id, **options)


class DiscourseTaggingPipeline(DiscoursePipeline):
    """The `discourse-tagging` pipeline, which splits raw text and gives a `Prediction` for each sentence."""

    model_type = "discourse-tagger"


class DiscourseRelationPipeline(DiscoursePipeline):
    """The `discourse-relation` pipeline, which gives a `Prediction` for each pair of `arg1` and `arg2`."""

    model_type = "discourse-relation"

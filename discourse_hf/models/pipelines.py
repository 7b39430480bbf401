"""The `discourse-tagging` and `discourse-relation` pipelines."""

import os
from functools import partial
from typing import Any, ClassVar

from transformers import Pipeline

from .errors import UserError
from .suggestions import check_choice

# The options of each stage, in order.
_STAGES = (("splitter",), ("task", "precision"), ("embeddings", "top_k", "function_to_apply"))
# Batches are made by their number of tokens, and no text is padded or cut.
_WITHOUT_EFFECT = ("batch_size", "num_workers", "padding", "truncation", "local_files_only")


class DiscoursePipeline(Pipeline):
    """Each stage takes or gives a list, since `_forward` runs as many inputs at once as fill the device."""

    model_type: ClassVar[str]

    # The model carries its own tokenizer.
    _load_tokenizer = False
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        if model.config.model_type != self.model_type:
            raise UserError(f"this pipeline needs a {self.model_type} model, not a {model.config.model_type} one.")
        super().__init__(model, *args, **kwargs)
        self.tokenizer = model.tokenizer

    def __call__(self, inputs: Any, **options: Any) -> Any:
        standing = (self._preprocess_params, self._forward_params, self._postprocess_params)
        before, during, after = map(dict.__or__, standing, self._sanitize_parameters(**options))
        return self._predictor().through(
            inputs,
            lambda item: self.preprocess(item, **before)[0],
            partial(self.forward, **during),
            lambda output: self.postprocess([output], **after),
        )

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], ...]:
        for name in options:
            check_choice("pipeline option", name, sum(_STAGES, _WITHOUT_EFFECT))
        self.model.config.chosen_tasks(options.get("task"))
        return tuple({name: options[name] for name in names if name in options} for names in _STAGES)

    def preprocess(self, input_: Any, **options: Any) -> Any:
        return [self._predictor(**options).prepare(input_)]

    def _forward(self, input_tensors: Any, task: Any = None, **options: Any) -> Any:
        return self._predictor(**options).run(input_tensors, task)

    def postprocess(self, model_outputs: Any, **options: Any) -> Any:
        return self._predictor().describe(*model_outputs, **options)

    def _predictor(self, **options: Any) -> Any:
        return self.model.predictor_class(self.model, **options)

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        self.model.save_pretrained(save_directory, **kwargs)

    def push_to_hub(self, repo_id: str, **options: Any) -> Any:
        return self.model.push_to_hub(repo_id, **options)


class DiscourseTaggingPipeline(DiscoursePipeline):
    """Raw text in; sentences with offsets, labels and probabilities out. See `docs/python.md`."""

    model_type = "discourse-tagger"


class DiscourseRelationPipeline(DiscoursePipeline):
    """`{"arg1", "arg2"}` in; `{"label", "score", "scores"}` out. See `docs/relations.md`."""

    model_type = "discourse-relation"

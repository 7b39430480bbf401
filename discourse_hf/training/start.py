"""The model that a run starts with: a bare encoder's, or a trained one with more heads; and its low-rank updates."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig

from ..corpora.lengths import document_lengths
from ..models.base import DiscourseModel
from ..models.task import Task
from ..pretrained.compact import DELTA_FILE, Delta, encoder_digest
from ..pretrained.loading import load_model, located
from .checkpoints import Checkpoint
from .defaults import Size, large_corpus_form
from .recipe import LowRank, Recipe

BUNDLED = "bundled"


def trained_model(model_class: type[DiscourseModel], name: str) -> DiscourseModel:
    """The model that a recipe names."""
    return load_model(model_class, None if name == BUNDLED else name, dtype=torch.float32)


def earlier_delta(recipe: Recipe) -> Delta | None:
    """What a low-rank run adds its updates to, if it starts from a trained model."""
    if not (recipe.low_rank and recipe.start_from):
        return None
    path = Path(located(recipe.model_class, None if recipe.start_from == BUNDLED else recipe.start_from), DELTA_FILE)
    if not path.is_file():
        raise ValueError(
            f"{recipe.start_from} is a whole model, so low_rank cannot be set. Remove it, or start from a delta."
        )
    return Delta.read(path)


def _open_settings(recipe: Recipe, primary: Any, checkpoint: Checkpoint | None) -> dict[str, Any]:
    """Those of a new model that the recipe may leave to the primary task's rows, or to the run that it resumes."""
    if checkpoint:
        return checkpoint.model_settings(recipe.model_class.config_class)
    if "sentences" not in primary.features or Size.of_rows(primary).is_small:
        return {}
    return large_corpus_form(AutoConfig.from_pretrained(recipe.encoder), document_lengths(primary))


def starting_model(
    recipe: Recipe, heads: list[Task], primary: Any, checkpoint: Checkpoint | None
) -> tuple[DiscourseModel, dict[str, Task]]:
    """The model, and by name the entries of the heads that were trained before."""
    if recipe.start_from is None:
        chosen = _open_settings(recipe, primary, checkpoint) | recipe.model
        return recipe.model_class.from_encoder(recipe.encoder, tasks=heads, **chosen), {}
    model = trained_model(recipe.model_class, recipe.start_from)
    settings = type(model.config)(encoder_config=model.config.encoder_config, **recipe.model)
    # Token dropout suits the run that chose it, and not, say, one that trains no layer.
    for key in {*recipe.model, "token_dropout"} & set(settings.settings()):
        setattr(model.config, key, getattr(settings, key))
    model.config.check_settings()
    model.config.check_encoder()
    trained = {task["name"]: task.copy() for task in model.config.tasks}
    model.add_tasks(heads)
    model.requires_grad_(True).freeze()
    return model.train(), trained


def require_peft() -> Any:
    try:
        import peft
    except ImportError as error:
        raise ValueError("low_rank needs peft. Install it with: pip install peft") from error
    return peft


def add_low_rank(model: DiscourseModel, settings: LowRank) -> None:
    """Freeze the whole encoder, and give each linear map of its trainable layers a low-rank update."""
    peft = require_peft()
    targets = [
        name
        for name, module in model.encoder.named_modules()
        if isinstance(module, nn.Linear) and module.weight.requires_grad
    ]
    peft.inject_adapter_in_model(
        peft.LoraConfig(r=settings.rank, lora_alpha=settings.alpha, target_modules=targets), model.encoder
    )
    for name in targets:
        # Otherwise each bf16 input is copied to fp32, and back again by autocast.
        layer: Any = model.encoder.get_submodule(name)
        layer.cast_input_dtype_enabled = False


def merge_low_rank(model: DiscourseModel, encoder_name: str) -> Delta:
    """Turn the model back into an ordinary one, and return what distinguishes it from its base encoder.

    The delta is rounded to fp16 before it is merged, so the two give the same results.
    """
    layer_class = require_peft().tuners.lora.LoraLayer
    updates: dict[str, tuple[Tensor, Tensor]] = {}
    for name, layer in list(model.encoder.named_modules()):
        if isinstance(layer, layer_class):
            up, down = layer.lora_B["default"].weight * layer.scaling["default"], layer.lora_A["default"].weight
            updates[name] = (_stored(up), _stored(down))
            model.encoder.set_submodule(name, layer.base_layer)
    del model.encoder.peft_config
    own = {name: _stored(tensor) for name, tensor in model.state_dict().items() if not name.startswith("encoder.")}
    delta = Delta(encoder=encoder_name, encoder_digest=encoder_digest(model.encoder), updates=updates, weights=own)
    delta.apply(model)
    return delta


def _stored(tensor: Tensor) -> Tensor:
    return tensor.detach().to("cpu", torch.float16).contiguous()

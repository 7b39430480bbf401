"""This module adds a recipe's low-rank updates through peft, and handles a model that the user has wrapped in peft."""

import copy
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from ..models.errors import UserError
from ..pretrained.compact import DELTA_FILE, Delta, encoder_digest
from ..pretrained.loading import PackagedModel
from .recipe import LowRank, Recipe

if TYPE_CHECKING:
    from peft import PeftModel
    from peft.tuners.lora import LoraLayer

# These modules lie above the encoder. peft matches the ends of names, and an encoder may have its own `mlp`.
_UPPER_MODULES = ("context", "token_scores", "vae", "arguments", "mlp.1")


def require_peft() -> ModuleType:
    """Import peft, or raise `UserError` if it is not installed."""
    try:
        import peft
    except ImportError as error:
        raise UserError("low_rank needs peft. Install it with: pip install peft") from error
    return peft


def add_low_rank(model: PackagedModel, settings: LowRank) -> None:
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
        layer: LoraLayer = model.encoder.get_submodule(name)
        layer.cast_input_dtype_enabled = False


def merge_low_rank(model: PackagedModel, encoder_name: str) -> Delta:
    """Turn the model back into an ordinary one, and return what distinguishes it from its base encoder.

    The delta is rounded to fp16 before it is merged, so the two give the same results.
    """
    layer_class = require_peft().tuners.lora.LoraLayer
    updates: dict[str, tuple[Tensor, Tensor]] = {}
    for name, layer in list(model.encoder.named_modules()):
        if isinstance(layer, layer_class):
            up, down = layer.lora_B["default"].weight * layer.scaling["default"], layer.lora_A["default"].weight
            updates[name] = (_to_half(up), _to_half(down))
            model.encoder.set_submodule(name, layer.base_layer)
    del model.encoder.peft_config
    own = {name: _to_half(tensor) for name, tensor in model.state_dict().items() if not name.startswith("encoder.")}
    delta = Delta(encoder=encoder_name, encoder_digest=encoder_digest(model.encoder), updates=updates, weights=own)
    model.load_state_dict(delta.merged(model.encoder))
    return delta


def _to_half(tensor: Tensor) -> Tensor:
    return tensor.detach().to("cpu", torch.float16).contiguous()


def earlier_delta(recipe: Recipe) -> Delta | None:
    """Return the delta that a low-rank run adds its updates to, if it starts from a trained model."""
    if not (recipe.low_rank and recipe.start_from):
        return None
    path = Path(recipe.model_class.located(recipe.start_from), DELTA_FILE)
    if not path.is_file():
        raise UserError(
            f"{recipe.start_from} is a whole model, so low_rank cannot be set. Remove it, or start from a delta."
        )
    return Delta.read(path)


def is_wrapped(model: nn.Module) -> bool:
    """Say whether the model is a `PeftModel`."""
    return hasattr(model, "get_base_model")


def unwrapped(model: "nn.Module | PeftModel") -> PackagedModel:
    """Return the model inside peft's wrapper, or the model itself."""
    wrapper: PeftModel = model
    return wrapper.get_base_model() if is_wrapped(model) else wrapper


def merged_copy(wrapped: "PeftModel") -> PackagedModel:
    """Return an ordinary model that predicts the same. `wrapped` is left as it is, so that it can train on."""
    model = copy.deepcopy(wrapped.base_model).merge_and_unload()
    vars(model).pop("peft_config", None)
    return model


def adopt_new_layers(wrapped: "PeftModel") -> None:
    """Add the untrained layers to `modules_to_save`, since peft would freeze them and leave them out of its adapter."""
    peft, model, config = require_peft(), unwrapped(wrapped), wrapped.active_peft_config
    modules = dict(model.named_modules())
    tuned = [name for name, module in modules.items() if isinstance(module, peft.tuners.tuners_utils.BaseTunerLayer)]
    if odd := [name for name in (*tuned, *modules.keys() & {"attention"}) if not name.startswith("encoder.")]:
        raise UserError(
            f"peft cannot adapt or save {odd[0]}, which lies above the encoder. Let target_modules name the encoder's "
            "layers alone; for interactive_attention, use a recipe with low_rank."
        )
    for name in ("heads", *(_UPPER_MODULES if model.is_new else ())) if model.new_heads else ():
        if name in modules and not any(f"{other}.".startswith(f"{name}.") for other in config.modules_to_save or ()):
            wrapper = peft.utils.ModulesToSaveWrapper(modules[name], wrapped.active_adapter)
            wrapper.set_adapter(wrapped.active_adapter)
            model.set_submodule(name, wrapper)
            config.modules_to_save = [*(config.modules_to_save or ()), name]

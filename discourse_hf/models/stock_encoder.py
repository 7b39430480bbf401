"""Runs any other encoder through its own `forward`, on padded windows."""

import inspect
from typing import Any

from torch import Tensor, nn
from transformers import MODEL_MAPPING

from .attention import Rows


def build_options(encoder_config: Any) -> dict[str, Any]:
    """No model here reads a pooler, and many checkpoints lack its weights."""
    classes = MODEL_MAPPING[type(encoder_config)]
    model_class = classes[0] if isinstance(classes, tuple | list) else classes
    takes_it = "add_pooling_layer" in inspect.signature(model_class.__init__).parameters
    return {"add_pooling_layer": False} if takes_it else {}


def layer_list(encoder: Any) -> nn.ModuleList | None:
    """The encoder's layers; None where they share their weights, as ALBERT's do."""
    lists = (module for module in encoder.modules() if isinstance(module, nn.ModuleList))
    return next((layers for layers in lists if len(layers) == encoder.config.num_hidden_layers), None)


def outside(module: nn.Module, layers: nn.Module) -> list[nn.Module]:
    """The largest parts of `module` that do not hold `layers`: the embeddings, and whatever all layers share."""
    if module is layers:
        return []
    if all(inner is not layers for inner in module.modules()):
        return [module]
    return [part for child in module.children() for part in outside(child, layers)]


def stock_states(encoder: Any, input_ids: Tensor, tokens: Rows, middle: int) -> tuple[Tensor, ...]:
    """From (tokens,) to (tokens, hidden): the output of the layer `middle`, unless that is 0, and of the last."""
    padding = tokens.padding
    ids = input_ids[padding.sources].where(padding.filled, getattr(encoder.config, "pad_token_id", None) or 0)
    output = encoder(input_ids=ids, attention_mask=padding.filled.long(), output_hidden_states=bool(middle))
    wanted = [output.hidden_states[middle], output.last_hidden_state] if middle else [output.last_hidden_state]
    return tuple(states[:, : ids.shape[1]].flatten(0, 1)[padding.places] for states in wanted)

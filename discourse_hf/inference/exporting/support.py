"""This module says which models can be exported, and refuses any other by the name of its setting.

It imports none of the optional libraries, so it can also say that they are missing.
"""

from importlib.util import find_spec

from ...models.base import DiscourseModel
from ...models.configuration import UNPADDED_TYPES
from ...models.encoders import BertLayers, StockLayers
from ...models.errors import UserError
from ...models.modeling_relation import RelationClassifier
from ...models.modeling_tagger import DiscourseTagger

_LIBRARIES = ("onnxruntime", "onnxscript")
_PAIR_SETTINGS = {"vae": "none", "interactive_attention": False, "context_tokens": 0, "reads_direction": False}


def require_libraries(feature: str) -> None:
    """Refuse a feature if the `fast` extra is not installed."""
    if not all(map(find_spec, _LIBRARIES)):
        raise UserError(f"{feature} needs the 'fast' extra. Install it with: pip install {' '.join(_LIBRARIES)}")


def unexportable_encoder(model: DiscourseModel) -> str | None:
    """Return the setting that keeps a model's encoder from being exported, if there is one."""
    if isinstance(model.encoder_layers, StockLayers):
        return f"an encoder of the type {model.config.encoder_config.model_type} (not {', '.join(UNPADDED_TYPES)})"
    return f"pooling: {model.config.pooling}" if model.reads_lower_layers else None


def unquantisable_encoder(model: DiscourseModel) -> str | None:
    """Return the setting that keeps a model's encoder from running in int8, if there is one."""
    encoder = model.config.encoder_config
    if not isinstance(model.encoder_layers, BertLayers):
        return f"an encoder of the type {encoder.model_type} (not RoBERTa, BERT or XLM-R)"
    return f"hidden_act: {encoder.hidden_act} (not gelu)" if encoder.hidden_act != "gelu" else None


def unexportable_setting(model: DiscourseTagger | RelationClassifier) -> str | None:
    """Return the setting that keeps a whole model from being exported, if there is one."""
    if isinstance(model, RelationClassifier):
        values = {name: getattr(model.config, name) for name in _PAIR_SETTINGS}
        found = [f"{name}: {str(value).lower()}" for name, value in values.items() if value != _PAIR_SETTINGS[name]]
    else:
        found = [f"head: crf (in the task {task['name']})" for task in model.config.tasks if task.get("head") == "crf"]
    return unexportable_encoder(model) or next(iter(found), None)

"""This module puts a model on its device and into its number format, for a command that only predicts."""

import torch
from accelerate import PartialState
from torch import nn
from transformers import PreTrainedConfig

from .._runtime.processes import process_count, use_all_cores
from ..models.base import DiscourseModel
from ..models.encoders import BertLayers
from ..models.errors import UserError
from ..models.precision import best_device, has_amx, number_format
from ..models.prediction import DocumentPredictor, LowerLayers
from ..models.splitting import Splitter, split_by_language
from ..pretrained.loading import DiscourseTagger, PackagedModel, RelationClassifier, load_tagger
from .amx import can_pack, pack


def choose_device(name: str | None) -> torch.device:
    """Return the named device, or the best one. Under a launcher, join the other processes and take one GPU."""
    try:
        device = torch.device(name) if name else best_device()
        torch.ones(1, device=device).add(1)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(f"the device {name!r} is not available here. Leave out --device, or give cpu.") from error
    if device.type == "cpu":
        use_all_cores()
    if process_count() > 1:
        # Apple's one GPU has no process group of its own, so those processes meet on the CPU.
        joined = PartialState(cpu=device.type in ("cpu", "mps"))
        return device if device.type == "mps" else torch.device(joined.device)
    return device


def tagging_device(name: str | None, *, fast: bool, precision: str) -> torch.device:
    """Return the device for a tagger. With `fast` it is the CPU."""
    if fast and (name not in (None, "cpu") or precision != "auto"):
        raise UserError(
            "--fast picks its own number format on the CPU, so it takes neither --precision nor another --device."
        )
    return choose_device("cpu" if fast else name)


def stored_language(kind: type[PackagedModel], model: str | None) -> str | None:
    """Return a model's language from its config, so that other text is refused before any weights are fetched."""
    return (PreTrainedConfig.get_config_dict(kind.located(model))[0] or {}).get("language")


def open_predictor(
    model: str | None,
    *,
    fast: bool = False,
    precision: str = "auto",
    device: str | None = None,
    splitter: Splitter = split_by_language,
    language: str | None = None,
) -> DocumentPredictor:
    """Load a tagger, and return its predictor. `language` takes the place of the model's own."""
    tagger = load_for_tagging(model, fast=fast, precision=precision, device=device, language=language)
    return tagging_predictor(tagger, fast=fast, precision=precision, splitter=splitter)


def load_for_tagging(
    model: str | None, *, fast: bool, precision: str, device: str | None, language: str | None
) -> DiscourseTagger:
    """Load a tagger onto its device, with its weights as they are stored. One without a language counts as English."""
    target = tagging_device(device, fast=fast, precision=precision)
    number_format(precision, target)  # refuses an unknown name before the weights are fetched
    tagger = load_tagger(model, dtype=torch.float32).to(target).eval()
    tagger.config.language = language or tagger.config.language or "en"
    return tagger


def tagging_predictor(tagger: DiscourseTagger, *, fast: bool, precision: str, splitter: Splitter) -> DocumentPredictor:
    """Convert a loaded tagger to its number format, and return its predictor."""
    int8 = speed_up(tagger, number_format(precision, tagger.device), fast=fast)
    return DocumentPredictor(tagger, splitter=splitter, precision="fp32" if int8 else precision, lower_layers=int8)


def speed_up(tagger: DiscourseModel, dtype: torch.dtype, *, fast: bool) -> LowerLayers | None:
    """Convert the encoder to predict in `dtype`. After this it can be neither trained nor saved.

    If `fast` selects int8, the encoder stays as it is, and an object that runs its lower layers is returned. The rest
    of the model then runs in fp32.
    """
    uses_amx = has_amx(tagger.device) and can_pack()
    # With AMX, bf16 is faster than int8.
    if fast and not uses_amx:
        from .int8 import Int8Layers

        return Int8Layers(tagger)
    layers = tagger.encoder_layers
    is_packed = dtype == torch.bfloat16 and uses_amx and isinstance(layers, BertLayers) and pack(layers)
    if dtype != torch.float32 and not is_packed:
        # Autocast would convert these weights again for every batch. The residual stream stays in fp32.
        for module in tagger.encoder.modules():
            if isinstance(module, nn.Linear):
                module.to(dtype)
    return None


def open_relation_classifier(model: str | None, *, device: str | None = None) -> RelationClassifier:
    """Load a relation classifier onto its device."""
    return RelationClassifier.from_pretrained(model, dtype=torch.float32).to(choose_device(device)).eval()

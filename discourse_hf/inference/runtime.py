"""This module puts a model on its device and into its number format, for a command that only predicts."""

from typing import TypeVar

import torch
from accelerate import PartialState
from torch import nn
from transformers import PreTrainedConfig

from .._runtime.processes import process_count, use_all_cores
from ..models.encoders import BertLayers
from ..models.errors import UserError
from ..models.parsing import ParsePredictor
from ..models.precision import best_device, has_amx, number_format
from ..models.prediction import DocumentPredictor, LowerLayers, Predictor
from ..models.splitting import Splitter, split_by_language
from ..pretrained.loading import DiscourseParser, DiscourseTagger, PackagedModel
from .amx import can_pack, pack
from .fast import Int8Encoder

Model = TypeVar("Model", bound=PackagedModel)
AnyPredictor = TypeVar("AnyPredictor", bound=Predictor[object])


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


def predicting_device(name: str | None, *, fast: bool, precision: str) -> torch.device:
    """Return the device for a command's options. With `fast` it is the CPU."""
    if fast and (name not in (None, "cpu") or precision != "auto"):
        raise UserError(
            "--fast picks its own number format on the CPU, so it takes neither --precision nor another --device."
        )
    return choose_device("cpu" if fast else name)


def stored_language(kind: type[PackagedModel], model: str | None) -> str | None:
    """Return a model's language from its config, so that other text is refused before any weights are fetched."""
    return (PreTrainedConfig.get_config_dict(kind.located(model))[0] or {}).get("language")


def load_for_predicting(
    kind: type[Model],
    name: str | None,
    *,
    fast: bool = False,
    precision: str = "auto",
    device: str | None = None,
    language: str | None = None,
) -> Model:
    """Load a model onto its device, with its weights as they are stored.

    `language` takes the place of the model's own. A model without one counts as English.
    """
    target = predicting_device(device, fast=fast, precision=precision)
    number_format(precision, target)  # refuses an unknown name before the weights are fetched
    model: Model = kind.from_pretrained(name, dtype=torch.float32).to(target).eval()
    model.config.language = language or model.config.language or "en"
    return model


def make_predictor(
    kind: type[AnyPredictor],
    model: PackagedModel,
    *,
    fast: bool = False,
    precision: str = "auto",
    splitter: Splitter = split_by_language,
    digest: str | None = None,
) -> AnyPredictor:
    """Convert a loaded model to its number format with `speed_up`, and return its predictor.

    A parser's relation classifier is converted too.
    """
    dtype = number_format(precision, model.device)
    int8 = speed_up(model, dtype, fast=fast, digest=digest)
    predictor = kind(model, splitter=splitter, precision="fp32" if int8 else precision, lower_layers=int8)
    if isinstance(predictor, ParsePredictor) and isinstance(model, DiscourseParser) and model.classifier is not None:
        predictor.classifier_layers = speed_up(model.classifier, dtype, fast=fast)
    return predictor


def open_predictor(
    model: str | None, *, fast: bool = False, precision: str = "auto", device: str | None = None
) -> DocumentPredictor:
    """Load a tagger, and return its predictor."""
    tagger = load_for_predicting(DiscourseTagger, model, fast=fast, precision=precision, device=device)
    return make_predictor(DocumentPredictor, tagger, fast=fast, precision=precision)


def speed_up(model: PackagedModel, dtype: torch.dtype, *, fast: bool, digest: str | None = None) -> LowerLayers | None:
    """Convert the encoder to predict in `dtype`. After this it can be neither trained nor saved.

    If `fast` selects int8, the encoder stays as it is, and an object that runs in its place is returned. The rest of
    the model then runs in fp32. `digest` is that of the model's weights, if the caller has it already.
    """
    uses_amx = has_amx(model.device) and can_pack()
    # With AMX, bf16 is faster than int8.
    if fast and not uses_amx:
        return Int8Encoder(model, digest)
    layers = model.encoder_layers
    is_packed = dtype == torch.bfloat16 and uses_amx and isinstance(layers, BertLayers) and pack(layers)
    if dtype != torch.float32 and not is_packed:
        # Autocast would convert these weights again for every batch. The residual stream stays in fp32.
        for module in model.encoder.modules():
            if isinstance(module, nn.Linear):
                module.to(dtype)
    return None

"""Puts a model on its device, in its number format, for a command that only predicts."""

import torch
from accelerate import PartialState
from torch import nn
from transformers import PreTrainedConfig

from .._runtime.processes import process_count, use_all_cores
from ..models.base import DiscourseModel
from ..models.encoders import BertLayers
from ..models.errors import UserError
from ..models.modeling_tagger import DiscourseTagger
from ..models.precision import best_device, has_amx, number_format
from ..models.prediction import LowerLayers, Predictor
from ..models.splitting import Splitter, split_by_language
from ..pretrained.compact import weights_digest
from ..pretrained.loading import PackagedModel, RelationClassifier, load_tagger
from .amx import pack


def choose_device(name: str | None) -> torch.device:
    """Under a launcher this also joins the other processes, and gives each its own GPU."""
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
    if fast and (name not in (None, "cpu") or precision != "auto"):
        raise UserError(
            "--fast picks its own number format on the CPU, so it takes neither --precision nor another --device."
        )
    return choose_device("cpu" if fast else name)


def stored_language(kind: type[PackagedModel], model: str | None) -> str | None:
    """From the config alone, so that an archive in another language is refused before any weights are fetched."""
    return (PreTrainedConfig.get_config_dict(kind.located(model))[0] or {}).get("language")


def open_predictor(
    model: str | None,
    *,
    fast: bool = False,
    precision: str = "auto",
    device: str | None = None,
    splitter: Splitter = split_by_language,
    language: str | None = None,
) -> Predictor:
    """`language` takes the place of the model's own, and a model that records none counts as English."""
    target = tagging_device(device, fast=fast, precision=precision)
    dtype = number_format(precision, target)
    tagger = load_tagger(model, dtype=torch.float32).to(target).eval()
    tagger.config.language = language or tagger.config.language or "en"
    int8 = speed_up(tagger, dtype, fast=fast)
    return Predictor(tagger, splitter=splitter, precision="fp32" if int8 else precision, lower_layers=int8)


def speed_up(tagger: DiscourseTagger, dtype: torch.dtype, *, fast: bool) -> LowerLayers | None:
    """Readies the encoder to predict in `dtype`, and spoils it for training and saving. Where `fast` means int8, it
    stays as it is, and the result runs its lower layers; the rest then runs in fp32."""
    # With AMX, bf16 is the faster of the two.
    if fast and not has_amx(tagger.device):
        from .int8 import Int8Layers

        return Int8Layers(tagger)
    if dtype == torch.bfloat16 and has_amx(tagger.device) and isinstance(tagger.encoder_layers, BertLayers):
        pack(tagger.encoder_layers)
    elif dtype != torch.float32:
        # Autocast would convert these weights again for every batch. The residual stream stays in fp32.
        for module in tagger.encoder.modules():
            if isinstance(module, nn.Linear):
                module.to(dtype)
    return None


def open_relation_classifier(model: str | None, *, device: str | None = None) -> RelationClassifier:
    return RelationClassifier.from_pretrained(model, dtype=torch.float32).to(choose_device(device)).eval()


def model_identity(model: DiscourseModel) -> str:
    """Tells trained models apart. The heads are enough for that, and quick to read."""
    return weights_digest(model.heads.state_dict().items())[:16]

"""This module makes a BERT-style encoder predict in bf16 on a CPU with AMX.

On such a CPU, matrix products are so fast that the time goes into laying out their operands and moving their results.
"""

import torch
from torch import Tensor, nn

from ..models.encoders import BertLayers
from ..models.sentence_encoder import chunk_tokens

# torch raises one of these if it lacks a private operator, if an operator has changed, or if oneDNN has no bf16 here.
_UNSUPPORTED = (AttributeError, RuntimeError, TypeError)


class PackedLinear(nn.Module):
    """A linear layer whose weight stays in oneDNN's own layout, with an optional GELU in the same pass.

    It calls the operators that `torch.compile` would, which need no compiler. It can be neither trained nor saved.
    """

    def __init__(self, linear: nn.Linear, *, gelu: bool = False) -> None:
        super().__init__()
        rows = chunk_tokens(linear.weight.device)
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach().bfloat16(), rows)
        self.bias = linear.bias.detach().bfloat16()
        self.then: tuple[str, list[float], str] = ("gelu", [], "none") if gelu else ("none", [], "")

    def forward(self, rows: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(rows.bfloat16(), self.weight, self.bias, *self.then)


def can_pack() -> bool:
    """Return whether packed layers run here. A processor can have AMX while this build of torch cannot use it."""
    # The weights are not initialised, since that would draw from the caller's random numbers.
    linear = nn.utils.skip_init(nn.Linear, 32, 32)
    try:
        for gelu in (False, True):
            PackedLinear(linear, gelu=gelu)(torch.zeros(1, 32))
    except _UNSUPPORTED:
        return False
    return True


def pack(layers: BertLayers) -> bool:
    """Replace all the linear layers by packed ones and return True, or else leave all as they are and return False.

    The states between the layers are then bf16 too. Each layer norm still adds up in fp32.
    """
    try:
        replacements = [_packed_modules(layer, layers.encoder.config.hidden_act) for layer in layers.layers]
    except _UNSUPPORTED:
        return False
    for layer, packed in zip(layers.layers, replacements, strict=True):
        for name, module in packed.items():
            layer.set_submodule(name, module)
    layers.encoder.embeddings.register_forward_hook(lambda module, inputs, states: states.bfloat16())
    return True


def _packed_modules(layer: nn.Module, activation: str) -> dict[str, PackedLinear]:
    """Return the packed modules of one layer, under the names of those that they replace."""
    linears = {name: module for name, module in layer.named_modules() if isinstance(module, nn.Linear)}
    fused = {"intermediate": PackedLinear(linears.pop("intermediate.dense"), gelu=True)} if activation == "gelu" else {}
    return fused | {name: PackedLinear(linear) for name, linear in linears.items()}

"""This module exports a model's encoder for one window of tokens. Every export and `--fast` are built on it.

A window runs alone, so it needs no padding, and its result never depends on any other text.
"""

from collections.abc import Sequence
from itertools import pairwise

import onnx_ir as ir
import torch
from torch import Tensor, nn

from ...models.base import DiscourseModel
from ...models.collator import EncodedWindows, stack_windows
from ...models.modeling_relation import RelationClassifier
from ...models.pairs import encode_pairs
from ...models.sentence_encoder import Windows, run_layers
from . import int8
from .tracing import trace, with_stand_ins

# The calibration text shows which dimensions of each layer's input are large. They are the same for nearly any text.
_HEADLINE = "Port reopens after week of storms"
_SENTENCES = [
    "The country's largest port reopened on Thursday after a week of storms, the transport ministry said.",
    "About 120 ships had been waiting offshore, and some factories ran short of parts.",
    '"We lost a month\'s business in seven days," the head of a shipping association told reporters.',
    "The port, which was built in 1958, handles 40 percent of the nation's exports.",
    "Officials closed it last Friday when a crane collapsed; nobody was hurt.",
    "One driver slept in her cab for five nights and washed at a petrol station.",
    "Critics say that the government has neglected the sea wall for years.",
    "Will prices rise? Analysts expect delays to last until March, at a cost of $2.5 billion.",
]


class WindowEncoder(nn.Module):
    """A model's encoder with its pooling, which maps one window to a vector for each of its pieces."""

    def __init__(self, model: DiscourseModel, *, in_int8: bool) -> None:
        super().__init__()
        stand_ins = int8.stand_ins(model.encoder, _linear_inputs(model)) if in_int8 else {}
        self.encoder = with_stand_ins(model.encoder, stand_ins)
        self.layers = type(model.encoder_layers)(self.encoder)
        if in_int8:
            self.layers.attend = int8.fused_attention
        self.middle_layer = model.middle_layer
        self.opening_tokens = model.opening_tokens

    def forward(self, input_ids: Tensor, token_pieces: Tensor) -> Tensor:
        """Map (tokens,) to (pieces, width). The pieces may be numbered from any number on, and -1 is no piece."""
        last = token_pieces.max()
        first = token_pieces.where(token_pieces >= 0, last).min()
        count = (last - first + 1).item()
        torch._check(count > 0)
        return self.pooled(input_ids, (token_pieces - first).clamp(min=-1), count)  # type: ignore[arg-type]

    def pooled(self, input_ids: Tensor, token_pieces: Tensor, count: int) -> Tensor:
        """Return the vectors of `count` pieces that are numbered from 0."""
        window = Windows(input_ids, token_pieces, [input_ids.shape[0]], [count])
        return run_layers(self.layers, window, middle=self.middle_layer, opening_tokens=self.opening_tokens)


@torch.no_grad()
def export_window_encoder(model: DiscourseModel, *, in_int8: bool) -> ir.Model:
    """Return the graph of a model's `WindowEncoder`."""
    examples = {"input_ids": torch.zeros(7, dtype=torch.long), "token_pieces": torch.tensor([-1, 0, 0, 1, 1, 2, -1])}
    return trace(WindowEncoder(model, in_int8=in_int8), examples, ["tokens", "tokens"], {"vectors": "pieces"})


def _calibration_rows(model: DiscourseModel) -> Sequence[EncodedWindows]:
    """Return the calibration text in the windows that this kind of model reads."""
    if isinstance(model, RelationClassifier):
        pairs = [{"arg1": first, "arg2": second} for first, second in pairwise(_SENTENCES)]
        return encode_pairs(pairs, model.tokenizer, model.config)
    return model.encode([{"headline": _HEADLINE, "sentences": _SENTENCES, "text": " ".join(_SENTENCES)}])


def _linear_inputs(model: DiscourseModel) -> dict[nn.Linear, Tensor]:
    """Return the input of each of the encoder's linear layers on the calibration text."""
    seen: dict[nn.Linear, Tensor] = {}
    linears = [module for module in model.encoder.modules() if isinstance(module, nn.Linear)]
    hooks = [
        linear.register_forward_pre_hook(lambda module, inputs: seen.update({module: inputs[0]})) for linear in linears
    ]
    batch = stack_windows(_calibration_rows(model))
    lengths, piece_counts = batch["window_lengths"].tolist(), batch["window_pieces"].tolist()
    try:
        model.run_encoder(Windows(batch["input_ids"], batch["token_pieces"], lengths, piece_counts), None, 0)
    finally:
        for hook in hooks:
            hook.remove()
    return seen

"""This module implements `--fast`, which runs every encoder layer but the last in int8 through ONNX Runtime."""

from typing import Any

import torch
from torch import Tensor, nn

from ..models.attention import Rows
from ..models.collator import DocumentCollator
from ..models.encoders import BertLayers
from ..models.errors import UserError
from ..models.modeling_tagger import DiscourseTagger

# This calibration text shows which dimensions of each layer's input are large. They are the same for nearly any text.
_CALIBRATION_ARTICLE = {
    "headline": "Port reopens after week of storms",
    "sentences": [
        "The country's largest port reopened on Thursday after a week of storms, the transport ministry said.",
        "About 120 ships had been waiting offshore, and some factories ran short of parts.",
        '"We lost a month\'s business in seven days," the head of a shipping association told reporters.',
        "The port, which was built in 1958, handles 40 percent of the nation's exports.",
        "Officials closed it last Friday when a crane collapsed; nobody was hurt.",
        "One driver slept in her cab for five nights and washed at a petrol station.",
        "Critics say that the government has neglected the sea wall for years.",
        "Will prices rise? Analysts expect delays to last until March, at a cost of $2.5 billion.",
    ],
}


class Int8Layers:
    """The lower layers of an encoder in int8.

    Each window runs alone, so that its scale and its result do not depend on its batch.
    """

    @torch.no_grad()
    def __init__(self, model: DiscourseTagger) -> None:
        try:
            import onnxruntime

            from .int8_graph import GraphBuilder
        except ImportError as error:
            raise UserError("--fast needs the 'fast' extra. Install it with: pip install onnx onnxruntime") from error
        self.layers, encoder = model.encoder_layers, model.config.encoder_config
        self.depth = len(self.layers.layers) - 1
        if not isinstance(self.layers, BertLayers) or encoder.hidden_act != "gelu" or not self.depth:
            raise UserError(
                "--fast takes RoBERTa, BERT and XLM-R encoders with GELU and two or more layers. Leave it out."
            )
        if model.reads_lower_layers:
            raise UserError(f"--fast cannot run a model with pooling: {model.config.pooling}. Leave it out.")
        builder = GraphBuilder(_linear_inputs(model), weight_limit())
        graph = builder.build(
            list(self.layers.layers)[: self.depth], encoder.hidden_size, self.layers.heads, model.middle_layer
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        # Idle threads must not spin while torch runs the last layer.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # A memory plan is kept for each input length, and nearly every window has another.
        options.enable_mem_pattern = False
        # The fused sum and normalisation takes four times as long as the two separate operators.
        self.session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )

    def __call__(self, batch: dict[str, Tensor]) -> dict[str, Any]:
        lengths, outputs = batch["window_lengths"].tolist(), []
        for ids in batch["input_ids"].split(lengths):
            embedded = self.layers.embed(ids, Rows.of_windows([len(ids)], ids.device))
            layers = self.session.run(None, {"states": embedded[None].numpy()})
            outputs.append(torch.cat([torch.from_numpy(states[0]) for states in layers], dim=1))
        return {"states": torch.cat(outputs), "start_layer": self.depth}


def weight_limit() -> int:
    """Return the largest value that a quantised weight may have.

    Without VNNI, x86 adds pairs of products in 16 bits, which 8-bit weights would overflow.
    """
    features = torch.cpu.get_capabilities()
    overflows = features["architecture"] == "x86_64" and not (features.get("avx512_vnni") or features.get("avx_vnni"))
    return 63 if overflows else 127


def _linear_inputs(model: DiscourseTagger) -> dict[nn.Module, Tensor]:
    """Return the input of each linear layer when the model tags the calibration text."""
    seen: dict[nn.Module, Tensor] = {}
    linears = [module for module in model.encoder.modules() if isinstance(module, nn.Linear)]
    hooks = [
        linear.register_forward_pre_hook(lambda module, inputs: seen.update({module: inputs[0]})) for linear in linears
    ]
    try:
        model(**DocumentCollator(model.tokenizer, model.config)([_CALIBRATION_ARTICLE]))
    finally:
        for hook in hooks:
            hook.remove()
    return seen

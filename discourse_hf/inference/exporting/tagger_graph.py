"""This module exports a tagger as one graph, from the tokens of a document's sentences to their probabilities.

The graph packs the sentences into windows itself, so that its users need not. torch cannot export a loop whose length
varies, so the two loops are traced as placeholders, and then filled in.
"""

import onnx_ir as ir
import torch
from onnx_ir.passes import common as passes
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.onnx.ops import symbolic

from ...models.configuration_tagger import DiscourseTaggerConfig
from ...models.losses import OBJECTIVES
from ...models.modeling_tagger import DiscourseTagger
from .labels_file import output_name
from .tracing import OPSET, trace, with_stand_ins
from .window_encoder import export_window_encoder

_PLACEHOLDERS = "discourse_hf"
# A stretch opens a window if it does not fit into the room that is left in the last one.
_PACKING_STEP = """
<ir_version: 10, opset_import: ["": {opset}]>
step (int64 left, int64 size) => (int64 still_left, bool opens) {{
    room = Constant <value_int = {room}> ()
    opens = Greater(size, left)
    available = Where(opens, room, left)
    still_left = Sub(available, size)
}}
"""
# torch orders an LSTM's gates as input, forget, cell, output, and ONNX as input, output, forget, cell.
_GATE_ORDER = [0, 3, 1, 2]


class OnnxLstm(nn.Module):
    """A stand-in for a BiLSTM over one sequence, which is exported as one operator for any length."""

    def __init__(self, lstm: nn.LSTM) -> None:
        super().__init__()
        self.size = lstm.hidden_size

        def both_directions(name: str) -> Tensor:
            weights = torch.stack([lstm.get_parameter(f"{name}_l0"), lstm.get_parameter(f"{name}_l0_reverse")])
            return weights.unflatten(1, (4, -1))[:, _GATE_ORDER].flatten(1, 2)

        self.input_weights = nn.Buffer(both_directions("weight_ih"))
        self.recurrent_weights = nn.Buffer(both_directions("weight_hh"))
        self.biases = nn.Buffer(torch.cat([both_directions("bias_ih"), both_directions("bias_hh")], 1))

    def forward(self, sequence: Tensor) -> tuple[Tensor, None]:
        states = symbolic(
            "LSTM",
            (sequence[:, None], self.input_weights, self.recurrent_weights, self.biases),
            {"hidden_size": self.size, "direction": "bidirectional"},
            dtype=torch.float32,
            shape=(sequence.shape[0], 2, 1, self.size),
        )
        return states.flatten(1), None


def _repeated(counts: Tensor) -> tuple[Tensor, Tensor]:
    """Repeat each index as often as its count says, and number its repeats: [2, 1] gives [0, 0, 1] and [0, 1, 0].

    Every count is at least 1.
    """
    total = counts.sum().item()
    torch._check(total > 0)
    starts = counts.cumsum(0) - counts
    places = torch.arange(total)
    indices = torch.zeros_like(places).scatter(0, starts, torch.ones_like(starts)).cumsum(0) - 1
    return indices, places - starts[indices]


def pack(
    input_ids: Tensor, lengths: Tensor, start_id: int, end_id: int, config: DiscourseTaggerConfig
) -> dict[str, Tensor]:
    """Pack the tokens of a headline and its sentences into windows, as `encode_documents` does with lists."""
    # A unit is one stretch, or several if it is too long for a window.
    room = config.window_tokens - 2
    units, parts = _repeated(((lengths + room - 1) // room).clamp(min=1))
    sizes = (lengths[units] - parts * room).clamp(max=room)
    opens = torch.ones_like(sizes)
    if config.context == "window":
        inputs = (sizes.new_zeros(()), sizes + 1)
        opens = symbolic(f"{_PLACEHOLDERS}::OpensWindow", inputs, dtype=torch.bool, shape=sizes.shape, version=1).long()

    # From here on, each vector has an entry for each token of the windows. A start token's offset is -1.
    stretches, steps = _repeated(opens + sizes + 1)
    offsets, size = steps - opens[stretches], sizes[stretches]
    is_start, is_end = offsets < 0, offsets == size
    is_text = ~(is_start | is_end)
    text_ids = pad(input_ids, (1, 0))[is_text.long().cumsum(0)]
    is_pooled = {"start": is_start, "end": is_end}.get(config.pooling, is_text | (offsets == 0))
    opens_piece = offsets == 0 if config.pooling == "mean" else is_pooled
    piece_lengths = torch.ones_like(size) if config.pooling in ("token_mean", "learned") else size.clamp(min=1)
    closes_window = torch.cat([is_start[1:], is_start[:1]])
    places = torch.arange(offsets.shape[0])
    window_ends = places[closes_window] + 1
    return {
        "input_ids": text_ids.masked_fill(is_start, start_id).masked_fill(is_end, end_id),
        "token_pieces": (opens_piece.long().cumsum(0) - 1).where(is_pooled, -1),
        "window_lengths": window_ends - pad(window_ends, (1, 0))[:-1],
        "piece_units": units[stretches][opens_piece],
        "piece_lengths": piece_lengths[opens_piece],
    }


class TaggerGraph(nn.Module):
    """A tagger that takes one document's tokens, and gives the probabilities of each of its heads."""

    def __init__(self, tagger: DiscourseTagger) -> None:
        super().__init__()
        self.tagger = with_stand_ins(tagger, {tagger.context.lstm: OnnxLstm(tagger.context.lstm)})

    def forward(self, input_ids: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        """Tag the tokens of a headline and its sentences, which lie end to end and have these `lengths`."""
        config, tokenizer = self.tagger.config, self.tagger.tokenizer
        packed = pack(input_ids, lengths, tokenizer.cls_token_id, tokenizer.sep_token_id, config)
        pieces = symbolic(
            f"{_PLACEHOLDERS}::EncodeWindows",
            (packed["input_ids"], packed["token_pieces"], packed["window_lengths"]),
            dtype=torch.float32,
            shape=(packed["piece_units"].shape[0], config.vector_size),
            version=1,
        )
        counts = [lengths.shape[0] - 1]
        embeddings = self.tagger.embed(pieces, packed["piece_units"], packed["piece_lengths"], counts, lengths[:1] > 0)
        return tuple(
            OBJECTIVES[task["type"]].probabilities(self.tagger.task_logits(embeddings, counts, task["name"]))
            for task in config.tasks
        )


@torch.no_grad()
def export_tagger(tagger: DiscourseTagger, *, in_int8: bool) -> ir.Model:
    """Return the graph of a whole tagger."""
    examples = {"input_ids": torch.zeros(14, dtype=torch.long), "lengths": torch.tensor([2, 3, 4, 5])}
    outputs = {output_name(task): "sentences" for task in tagger.config.tasks}
    model = trace(TaggerGraph(tagger), examples, ["tokens", "headline_and_sentences"], outputs)
    encoder = export_window_encoder(tagger, in_int8=in_int8)
    model.opset_imports.update(encoder.opset_imports)
    del model.opset_imports[_PLACEHOLDERS]
    for node in [node for node in model.graph if node.domain == _PLACEHOLDERS]:
        if node.op_type == "OpensWindow":
            step = ir.from_onnx_text(_PACKING_STEP.format(opset=OPSET, room=tagger.config.window_tokens - 1))
            nodes = [_scan(node, step.graph)]
        else:
            nodes = _map_over_windows(node, encoder.graph)
        ir.convenience.replace_nodes_and_values(model.graph, node, [node], nodes, node.outputs, nodes[-1].outputs[-1:])
    passes.LiftSubgraphInitializersToMainGraphPass()(model)
    passes.NameFixPass()(model)
    return model


def _scan(placeholder: ir.Node, step: ir.Graph) -> ir.Node:
    """Return the node that takes a step for each element of a placeholder's second input."""
    return ir.node(
        "Scan", placeholder.inputs, {"body": _prefixed(step, "packing"), "num_scan_inputs": 1}, num_outputs=2
    )


def _map_over_windows(placeholder: ir.Node, encoder: ir.Graph) -> list[ir.Node]:
    """Return the nodes that run the encoder on each window in turn, and join the results."""
    *token_inputs, window_lengths = placeholder.inputs
    splits = [ir.node("SplitToSequence", [tokens, window_lengths]) for tokens in token_inputs]
    each = ir.node("SequenceMap", [split.outputs[0] for split in splits], {"body": _prefixed(encoder, "window")})
    return [*splits, each, ir.node("ConcatFromSequence", each.outputs, {"axis": 0})]


def _prefixed(graph: ir.Graph, prefix: str) -> ir.Graph:
    """Rename a graph's values and sizes, so that they differ from those of the graph that it becomes part of."""
    for value in [*graph.inputs, *graph.initializers.values(), *(value for node in graph for value in node.outputs)]:
        value.name = f"{prefix}.{value.name}"
        if value.shape is not None:
            value.shape = ir.Shape([size if isinstance(size, int) else None for size in value.shape])
    return graph

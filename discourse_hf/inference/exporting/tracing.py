"""This module turns a torch module into an ONNX model with torch's exporter.

The exporter follows the models' own code. That code must therefore write `tensor.shape[0]` for a size that varies,
since `len(tensor)` would fix the size at that of the example.
"""

import copy
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TypeVar

import onnx_ir as ir
import torch
from onnx_ir.passes import common as passes
from onnxscript.values import Opset
from torch import Tensor, nn

from .file_names import MODEL_FILE, WEIGHTS_FILE

Module = TypeVar("Module", bound=nn.Module)

OPSET = 20
_NOISY_LOGGERS = ("torch.onnx", "onnx_ir", "onnxscript")
_LARGEST_SHARED_VECTOR = 16384


def with_stand_ins(module: Module, stand_ins: Mapping[nn.Module, nn.Module]) -> Module:
    """Return a copy of a module in which some parts are replaced. It shares all other weights with the original."""
    shared = [*module.parameters(), *module.buffers(), getattr(module, "tokenizer", None)]
    already_copied = chain(zip(shared, shared, strict=True), stand_ins.items())
    return copy.deepcopy(module, {id(original): replacement for original, replacement in already_copied})


def trace(
    module: nn.Module, examples: Mapping[str, Tensor], sizes: Sequence[str], outputs: Mapping[str, str | None]
) -> ir.Model:
    """Export a module whose inputs are vectors of any length.

    Args:
        module: What to export.
        examples: An example of each input, under the name that it gets.
        sizes: The name of each input's length.
        outputs: Each output's name, with the name of its first dimension if that varies.
    """
    with _quiet(), torch.no_grad():
        program = torch.onnx.export(
            module.eval(),
            tuple(examples.values()),
            input_names=list(examples),
            output_names=list(outputs),
            dynamic_shapes=tuple({0: size} for size in sizes),
            opset_version=OPSET,
            custom_translation_table={torch.ops.aten.index_add.default: _add_to_rows},
            verbose=False,
        )
    assert program is not None
    model: ir.Model = program.model
    for value, size in zip(model.graph.outputs, outputs.values(), strict=True):
        if size and value.shape is not None:
            value.shape = ir.Shape([size, *value.shape[1:]])
    # A layer's query, key and value then quantise their common input only once.
    passes.DeduplicateInitializersPass(size_limit=_LARGEST_SHARED_VECTOR)(model)
    passes.CommonSubexpressionEliminationPass()(model)
    # The exporter notes a stack trace on each node, which holds the paths of this machine.
    passes.ClearMetadataAndDocStringPass()(model)
    return model


def save(model: ir.Model, folder: Path) -> None:
    """Write a model's graph and its weights into a folder."""
    ir.save(model, folder / MODEL_FILE, external_data=WEIGHTS_FILE, size_threshold_bytes=1024)


def _add_to_rows(sums: ir.Value, dimension: int, rows: ir.Value, values: ir.Value) -> ir.Value:
    """Translate `index_add` as a product with a matrix of zeros and ones.

    It would otherwise become ScatterND, which is slow, and whose threads can race when they add to the same row.
    """
    if dimension != 0:
        raise NotImplementedError("index_add is translated only for the first dimension")
    op = Opset("", OPSET)
    numbers = op.Range(0, op.Squeeze(op.Shape(sums, end=1)), 1)
    belongs = op.Equal(op.Unsqueeze(numbers, [1]), rows)
    return op.Add(sums, op.MatMul(op.CastLike(belongs, values), values))


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide the exporter's remarks on its own workings, such as the absence of torchvision."""
    levels = {logger: logger.level for logger in map(logging.getLogger, _NOISY_LOGGERS)}
    try:
        for logger in levels:
            logger.setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)

"""This module implements `--fast`, which runs a model's exported encoder in int8 with ONNX Runtime.

The layers above the encoder cost little, and stay in torch. So `--fast` also serves the models whose upper layers
cannot be exported, such as the parser.
"""

import hashlib
import json
import logging
from pathlib import Path

import torch
from torch import Tensor

from .. import __version__
from ..models.errors import UserError
from ..pretrained.loading import PackagedModel
from .exporting.cache import cached_export
from .exporting.file_names import MODEL_FILE
from .exporting.support import require_libraries, unexportable_encoder, unquantisable_encoder

logger = logging.getLogger(__name__)

# Raise this when the exported encoder's arithmetic changes.
_VERSION = 3
# These settings do not reach the encoder, and a command's options may change them.
_IRRELEVANT_SETTINGS = ("language", "classifier", "tasks", "_name_or_path")


class Int8Encoder:
    """A model's encoder in int8, which a predictor takes as its `lower_layers`. Threads may share it.

    Args:
        model: The model, in fp32 on the CPU. It is not changed.
        digest: The digest of its weights, if the caller has it already.
    """

    def __init__(self, model: PackagedModel, digest: str | None = None) -> None:
        require_libraries("--fast")
        if setting := unquantisable_encoder(model) or unexportable_encoder(model):
            raise UserError(f"--fast cannot run a model with {setting}. Leave it out.")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        # Idle threads must not spin while torch runs the upper layers.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # A memory plan is kept for each input length, and nearly every window has another.
        options.enable_mem_pattern = False
        self.depth = len(model.encoder_layers.layers)
        with cached_export(_cache_key(model, digest), lambda folder: _export(model, folder)) as folder:
            # The fused sum and normalisation is slower than the two separate operators.
            self.session = onnxruntime.InferenceSession(
                folder / MODEL_FILE,
                options,
                providers=["CPUExecutionProvider"],
                disabled_optimizers=["SkipLayerNormFusion"],
            )

    def __call__(self, batch: dict[str, Tensor]) -> dict[str, object]:
        """Return the arguments that make `forward` start from this batch's encoded pieces."""
        lengths = batch["window_lengths"].tolist()
        windows = zip(batch["input_ids"].split(lengths), batch["token_pieces"].split(lengths), strict=True)
        vectors = [
            torch.from_numpy(self.session.run(None, {"input_ids": ids.numpy(), "token_pieces": pieces.numpy()})[0])
            for (ids, pieces), piece_count in zip(windows, batch["window_pieces"].tolist(), strict=True)
            if piece_count
        ]
        return {"states": torch.cat(vectors), "start_layer": self.depth}


def _cache_key(model: PackagedModel, digest: str | None) -> str:
    """Return a digest of all that decides the exported encoder."""
    settings = {key: value for key, value in model.config.to_dict().items() if key not in _IRRELEVANT_SETTINGS}
    identity = [_VERSION, __version__, (digest or model.weights_digest())[:16], settings]
    return hashlib.sha256(json.dumps(identity, sort_keys=True, default=str).encode()).hexdigest()


def _export(model: PackagedModel, folder: Path) -> None:
    """Write the model's encoder in int8. The exporter is imported only here, since a cached encoder needs none."""
    from .exporting.tracing import save
    from .exporting.window_encoder import export_window_encoder

    logger.warning("Converting the encoder to int8. This is done once for each model, and can take half a minute.")
    save(export_window_encoder(model, in_int8=True), folder)

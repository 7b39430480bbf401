"""This module caches the output of the frozen layers for each document, so that it is computed only once."""

import contextlib
import hashlib
import logging
import os
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path

import torch
from accelerate import PartialState
from huggingface_hub.constants import HF_HOME
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor
from tqdm.auto import tqdm

from .._runtime.files import atomic_write
from .._runtime.processes import local_process_count
from ..models.base import DiscourseModel
from ..models.collator import EncodedWindows, stack_windows
from ..models.encoders import StockLayers
from ..models.sentence_encoder import Windows, chunk_tokens
from ..pretrained.compact import running_digests
from .arguments import MultitaskArguments
from .grouping import groups_of_size

logger = logging.getLogger(__name__)

# Raise this when the layers' arithmetic changes.
_VERSION = 1


def default_cache_dir() -> Path:
    """Return the cache's folder under `$HF_HOME`."""
    return Path(HF_HOME) / "discourse_hf" / "frozen_layers"


def cache_depth(model: DiscourseModel) -> int:
    """Return how many of the encoder's lowest layers can be cached, or 0 if none can.

    Those are the layers that are frozen, have no dropout, and lie below every layer that is trained.
    """
    if model.config.frozen_dropout:
        return 0
    stages = model.encoder_layers.stages()
    still = takewhile(lambda stage: not any(weight.requires_grad for weight in stage.parameters()), stages)
    depth = max(len(list(still)) - 1, 0)
    runs_whole = model.reads_lower_layers or isinstance(model.encoder_layers, StockLayers)
    return 0 if runs_whole and depth < len(model.encoder_layers.layers) else depth


def cache_for(model: DiscourseModel, args: MultitaskArguments) -> "FrozenLayerCache | None":
    """Return the model's cache, or None if the run has no use for one."""
    if not args.frozen_cache_gb or not cache_depth(model):
        return None
    folder = Path(args.frozen_cache_dir or default_cache_dir()).expanduser()
    return FrozenLayerCache(model.eval(), folder, max_bytes=int(args.frozen_cache_gb * 1e9), dtype=args.number_format)


@dataclass(frozen=True, kw_only=True)
class CacheEntries:
    """The files of one model's cache. It holds no model, so a data loader's workers can read the cache cheaply.

    A file holds one document or pair, and is named after the frozen weights, the number format and the token windows.
    So an entry cannot be stale, corpora with the same text share entries, and an interrupted build continues.
    """

    folder: Path
    depth: int
    layer_count: int
    identities: list[str]

    def path(self, document: EncodedWindows, depth: int | None = None) -> Path:
        """Return the file for a document's states after `depth` layers, by default all cached layers."""
        depth = depth or self.depth
        pooling = document.token_pieces if depth == self.layer_count else None
        key = repr((self.identities[depth], document.input_ids, document.window_lengths, pooling))
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:40]}.safetensors"

    def load(self, documents: Sequence[EncodedWindows], depth: int | None = None) -> Tensor | None:
        """Return the documents' states end to end, or None unless all of them are there."""
        try:
            return torch.cat([load_file(self.path(document, depth))["states"] for document in documents])
        except (OSError, SafetensorError):
            return None


class FrozenLayerCache:
    """The writer of a model's cache entries. If one is missing, the model simply runs its lower layers itself."""

    def __init__(self, model: DiscourseModel, folder: Path, *, max_bytes: int, dtype: torch.dtype) -> None:
        self.model = model
        self.folder = folder
        self.max_bytes = max_bytes
        self.dtype = dtype
        self.depth = cache_depth(model)
        layer_count, identities = len(model.encoder_layers.layers), frozen_identities(model, self.depth, dtype)
        self.entries = CacheEntries(folder=folder, depth=self.depth, layer_count=layer_count, identities=identities)
        self.identity = identities[-1]
        self._pooled = self.depth == layer_count

    def build(self, documents: Iterable[EncodedWindows], *, progress: bool = True) -> None:
        """Fill the cache, as far as its limit allows. Every process must call this with the same documents."""
        state = PartialState()
        wanted = self._within_limit({self.entries.path(document): document for document in documents})
        writable = self._make_room(wanted) if state.is_local_main_process else True
        state.wait_for_everyone()
        sharers = local_process_count() if state.num_processes > 1 else 1
        groups = groups_of_size(wanted, lambda path: len(wanted[path].input_ids), chunk_tokens(self.model.device))
        show = progress and state.is_local_main_process
        with tqdm(total=len(wanted), desc="Running the frozen layers", delay=2, disable=not show) as bar:
            # Processes meet after a few groups, so that none waits long enough for a timeout, even where one
            # machine's cache is full and another's empty.
            while next_groups := list(islice(groups, state.num_processes)):
                for group in next_groups[state.local_process_index % sharers :: sharers]:
                    if writable and (missing := {path: wanted[path] for path in group if not self._is_whole(path)}):
                        writable = self._write(missing)
                state.wait_for_everyone()
                bar.update(sum(map(len, next_groups)))

    def _rows(self, document: EncodedWindows) -> int:
        return sum(document.window_pieces if self._pooled else document.window_lengths)

    def _bytes(self, document: EncodedWindows) -> int:
        vectors = (3 if self._pooled else 2) if 0 < self.model.middle_layer < self.depth else 1
        return int(self._rows(document) * vectors * self.model.config.encoder_config.hidden_size * self.dtype.itemsize)

    def _within_limit(self, documents: dict[Path, EncodedWindows]) -> dict[Path, EncodedWindows]:
        """Return as many of the documents as fit into the cache, and warn if that is not all of them."""
        kept, total = {}, 0
        for path, document in documents.items():
            total += self._bytes(document)
            if total <= self.max_bytes:
                kept[path] = document
        if len(kept) < len(documents):
            logger.warning(
                "The frozen-layer cache has room for %d of %d documents; the rest are encoded each time. "
                "Raise frozen_cache_gb to %.1f to hold them all.",
                *(len(kept), len(documents), total / 1e9 + 0.1),
            )
        return kept

    def _make_room(self, wanted: dict[Path, EncodedWindows]) -> bool:
        """Delete the least recently used entries until the wanted ones fit."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            return self._give_up(error)
        room = self.max_bytes - sum(map(self._bytes, wanted.values()))
        others = []
        # This finds the entries, and also the hidden partial ones that a killed run has left.
        for path in (path for start in ("", ".") for path in self.folder.glob(start + "[0-9a-f]" * 40 + ".*")):
            with contextlib.suppress(OSError):  # another run may be tidying too
                if path in wanted:
                    os.utime(path)
                else:
                    others.append((path.stat().st_mtime, path.stat().st_size, path))
        for _, size, path in sorted(others, reverse=True):
            room -= size
            if room < 0:
                with contextlib.suppress(OSError):
                    path.unlink()
        return True

    def _is_whole(self, path: Path) -> bool:
        """Check an entry's checksum. One that is not whole is deleted, in case it cannot be written again."""
        with contextlib.suppress(OSError, SafetensorError, KeyError):
            entry = load_file(path)
            if entry["checksum"] == _checksum(entry["states"]):
                return True
        with contextlib.suppress(OSError):
            path.unlink()
        return False

    def _write(self, documents: dict[Path, EncodedWindows]) -> bool:
        """Compute and store these documents' entries. Return whether the disk took them."""
        items = list(documents.values())
        states = frozen_states(self.model, items, self.depth, self.dtype, *self._lower_states(items)).to(
            "cpu", self.dtype
        )
        for path, part in zip(documents, states.split([self._rows(item) for item in documents.values()]), strict=True):
            try:
                with atomic_write(path) as partial:
                    partial.write_bytes(save({"states": part.clone(), "checksum": _checksum(part)}))
            except OSError as error:
                return self._give_up(error)
        return True

    def _lower_states(self, documents: list[EncodedWindows]) -> tuple[Tensor | None, int]:
        """Return the states that a run with fewer frozen layers has cached, and the number of those layers."""
        for depth in [] if self.model.reads_lower_layers else range(self.depth - 1, 0, -1):
            whole = all(self._is_whole(self.entries.path(document, depth)) for document in documents)
            if whole and (states := self.entries.load(documents, depth)) is not None:
                return states.to(self.model.device, self.model.dtype), depth
        return None, 0

    def _give_up(self, error: OSError) -> bool:
        logger.warning("Cannot write to %s (%s). Training goes on, slower, without the cache.", self.folder, error)
        return False


@torch.no_grad()
def frozen_states(
    model: DiscourseModel,
    documents: Sequence[EncodedWindows],
    depth: int,
    dtype: torch.dtype,
    lower: Tensor | None = None,
    start: int = 0,
) -> Tensor:
    """Return the output of the first `depth` layers. `lower`, if given, is that of the first `start`."""
    device, batch = model.device, stack_windows(documents)
    ids, pieces = batch["input_ids"].to(device), batch["token_pieces"].to(device)
    windows = Windows(ids, pieces, batch["window_lengths"].tolist(), batch["window_pieces"].tolist())
    with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
        return model.run_encoder(windows, lower, start, depth)


def frozen_identities(model: DiscourseModel, depth: int, dtype: torch.dtype) -> list[str]:
    """Return a cache key for the output of the embeddings, and for that of each layer up to `depth`.

    A key covers everything but the text that decides that output.
    """
    settings = {key: value for key, value in model.config.encoder_config.to_dict().items() if key[0] != "_"}
    for irrelevant in ("architectures", "dtype", "transformers_version"):
        settings.pop(irrelevant, None)
    digests = running_digests(module.state_dict().values() for module in model.encoder_layers.stages()[: depth + 1])
    kind = "/every layer" if model.reads_lower_layers else ""
    beside = dict.fromkeys(range(model.middle_layer + 1, depth + 1) if model.middle_layer else (), model.middle_layer)
    return [
        repr((_VERSION, digest, sorted(settings.items()), at, dtype)) + f"{kind}{beside.get(at, '')}"
        for at, digest in enumerate(digests)
    ]


def _checksum(states: Tensor) -> Tensor:
    return torch.tensor(zlib.crc32(states.contiguous().view(torch.uint8).numpy().data))

"""This module chooses the device and the number format from the hardware."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

from .errors import UserError
from .suggestions import check_choice

logger = logging.getLogger(__name__)

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
# This is the compute capability of the first GPUs with tensor cores.
_FAST_FP16 = (7, 0)
_OLDER_GPUS = (
    "An older GPU, such as a V100, needs the cu126 build of torch: see https://pytorch.org/get-started/locally/"
)
# cuDNN's number formats are settings of the whole process, and several threads may predict at once.
_CUDNN_SETTINGS = threading.RLock()


@cache
def best_device() -> torch.device:
    """Return the accelerator, if this build of torch has kernels for it, and else the CPU.

    One of several launched processes opens only the GPU that Accelerate will give it, since a cluster's GPU may admit
    only one process. It never falls back to the CPU, where the other processes would wait for it for ever.
    """
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    local_rank = int(os.environ.get("LOCAL_RANK", -1))
    if device.type != "cpu" and local_rank >= 0:
        device = torch.device(device.type, local_rank % max(torch.accelerator.device_count(), 1))
    try:
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        reason = str(error).splitlines()[0]
        if int(os.environ.get("WORLD_SIZE", 1)) > 1:
            raise UserError(
                f"process {os.environ.get('RANK', local_rank)} cannot use {device} ({reason}). Launch one process for "
                f"each free GPU, or set CUDA_VISIBLE_DEVICES= to use the CPU. {_OLDER_GPUS}"
            ) from error
        logger.warning("Running on the CPU, since torch cannot use the GPU (%s). %s", reason, _OLDER_GPUS)
        return torch.device("cpu")
    return device


def has_native_bf16(device: torch.device) -> bool:
    """Say whether the device has bf16 instructions that torch can use. Emulated bf16 is much slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu":
        return False
    features = torch.cpu.get_capabilities()
    return _onednn_has_bf16() and bool(features.get("bf16") or features.get("avx512_bf16") or has_amx(device))


@cache
def has_amx(device: torch.device) -> bool:
    """Say whether this process may use AMX, the matrix units of Intel's Xeons since 2023.

    A virtual machine can list the instructions and withhold them, so the operating system is asked too.
    """
    is_listed = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("amx_bf16"))
    return is_listed and _onednn_has_bf16() and torch.cpu._init_amx()


def _onednn_has_bf16() -> bool:
    """Say whether oneDNN, through which torch reaches a CPU's bf16 instructions, is built in and will use them."""
    return torch.backends.mkldnn.is_available() and bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def number_format(precision: str, device: torch.device) -> torch.dtype:
    """Return the dtype for a precision's name.

    `auto` gives bf16 where the hardware has it. Otherwise it gives fp16 on a GPU that is faster for it, such as a T4,
    and fp32 anywhere else.
    """
    check_choice("precision", precision, ("auto", *PRECISIONS))
    if precision != "auto":
        return PRECISIONS[precision]
    if has_native_bf16(device):
        return torch.bfloat16
    if device.type == "cuda" and torch.cuda.get_device_capability(device) >= _FAST_FP16:
        return torch.float16
    return torch.float32


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """Compute in the weights' own number format: without autocast, and without the TF32 that cuDNN would choose."""
    with torch.autocast(device.type, enabled=False):
        if device.type != "cuda":
            yield
            return
        with _CUDNN_SETTINGS:
            # torch puts an object with these settings in the module's place, which type checkers cannot see.
            cudnn: Any = torch.backends.cudnn
            recurrences, convolutions = cudnn.rnn, cudnn.conv
            before = recurrences.fp32_precision, convolutions.fp32_precision
            recurrences.fp32_precision = convolutions.fp32_precision = "ieee"
            try:
                yield
            finally:
                recurrences.fp32_precision, convolutions.fp32_precision = before

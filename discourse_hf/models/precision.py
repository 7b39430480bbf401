"""Chooses the number format from the hardware."""

import torch

from .suggestions import check_choice

PRECISIONS = ("auto", "fp32", "bf16")


def has_native_bf16(device: torch.device) -> bool:
    """Emulated bf16 is several times slower than fp32, so only real instructions count."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu":
        return False
    features = torch.cpu.get_capabilities()
    return any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))


def uses_bf16(precision: str, device: torch.device) -> bool:
    check_choice("precision", precision, PRECISIONS)
    return precision == "bf16" or (precision == "auto" and has_native_bf16(device))

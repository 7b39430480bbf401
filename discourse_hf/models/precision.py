"""Chooses the number format from the hardware."""

import torch

from .suggestions import check_choice

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
# The first GPUs with tensor cores.
_FAST_FP16 = (7, 0)


def has_native_bf16(device: torch.device) -> bool:
    """Emulated bf16 is several times slower than fp32, so only real instructions count."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu":
        return False
    features = torch.cpu.get_capabilities()
    # On Arm, torch reaches the instructions only through oneDNN, which its builds for macOS lack.
    on_arm = features.get("bf16") and torch.backends.mkldnn.is_available()
    return bool(on_arm or features.get("avx512_bf16") or features.get("amx_bf16"))


def number_format(precision: str, device: torch.device) -> torch.dtype:
    """`auto` is bf16 where the hardware has it, else fp16 on a GPU that is faster for it, such as a T4, else fp32."""
    check_choice("precision", precision, ("auto", *PRECISIONS))
    if precision != "auto":
        return PRECISIONS[precision]
    if has_native_bf16(device):
        return torch.bfloat16
    if device.type == "cuda" and torch.cuda.get_device_capability(device) >= _FAST_FP16:
        return torch.float16
    return torch.float32

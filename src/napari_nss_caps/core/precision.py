"""Mixed precision for the networks, where the hardware makes it faster."""

import torch


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether `device` multiplies bfloat16 natively. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def product_dtype(device: torch.device) -> torch.dtype:
    """What layers take under `mixed_precision` without a cast."""
    return torch.bfloat16 if has_fast_bfloat16(device) else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    """A context in which matrix products and convolutions use bfloat16 if that is fast."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device))

"""Picks the device, the precision and the kernels that this machine is fast at."""

import time
from contextlib import AbstractContextManager
from functools import cache

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

_LEAST_BF16_GAIN = 1.5
"""In matrix products. Converting between the two precisions takes back some of it."""


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def has_fast_bf16(device: torch.device) -> bool:
    """A CPU is timed, since some that have instructions for bf16 are still faster in fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if not (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()):
        return False
    # In turns, and the best of each, so that another busy process cannot tip the choice.
    trials = [[_seconds(dtype) for dtype in (torch.float32, torch.bfloat16)] for _ in range(12)]
    fp32, bf16 = map(min, zip(*trials, strict=True))
    return bool(fp32 > _LEAST_BF16_GAIN * bf16)


def _seconds(dtype: torch.dtype) -> float:
    inputs, weights = torch.ones(256, 576, dtype=dtype), torch.ones(1536, 576, dtype=dtype)
    started = time.perf_counter()
    torch.nn.functional.linear(inputs, weights)
    return time.perf_counter() - started


def steady_attention() -> AbstractContextManager[object]:
    """Any attention kernel but cuDNN's, which makes a new plan for each length of input."""
    kernels = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    context: AbstractContextManager[object] = sdpa_kernel(kernels)
    return context

"""Which processor the networks run on."""

import torch

from embedder.errors import InputError, quoted


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    present = ["cpu"] + [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    name = "cuda:0" if name == "cuda" else name
    if name not in present:
        raise InputError(f"This machine has no device {quoted(name)}. Use device=auto, or one of {', '.join(present)}.")
    return torch.device(name)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Processors without these instructions emulate bfloat16, more slowly than they run float32."""
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))

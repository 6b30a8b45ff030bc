"""Lays many inputs out as one sequence, with no padding and with shared openings stored once.

A causal model gives a token the same state whatever follows it, so inputs form a prefix tree.
The tree is laid out depth first, and a token attends to its ancestors alone. Each input then gets
the states that it would get by itself.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from .encoding import Encoded, Ints

ATTENTION = "prefix_tree"
_BLOCK_TOKENS = {"cpu": 96, "cuda": 1024}
# CPU kernels are compiled for each shape, so the shapes are kept few.
_LENGTH_STEP = 32


@dataclass(frozen=True)
class Block:
    """A run of tokens whose attention is one call."""

    length: int
    keys: torch.Tensor | slice
    visible: torch.Tensor | None
    """None where the run is one input's start, and plain causal attention applies."""


@dataclass(frozen=True)
class Pack:
    ids: torch.Tensor
    positions: torch.Tensor
    blocks: tuple[Block, ...]
    paths: torch.Tensor
    """Every input's tokens, one input after another, as places in `ids`."""
    next_marks: torch.Tensor
    """For each of those, the mark that ends its line, counted over all inputs."""
    last: torch.Tensor
    """The place of each input's last token."""
    mark_counts: tuple[int, ...]


def _shared(first: Ints, second: Ints) -> int:
    length = min(len(first), len(second))
    differs = np.flatnonzero(first[:length] != second[:length])
    return int(differs[0]) if len(differs) else length


def branches(
    inputs: Sequence[Encoded], owners: Sequence[int] | None = None
) -> Iterator[tuple[int, int]]:
    """Each input's index in depth-first order, and how many tokens it shares with the last."""
    owner = owners or [0] * len(inputs)
    last = None
    for index in sorted(range(len(inputs)), key=lambda i: (owner[i], inputs[i].ids.tobytes())):
        if last is None or owner[last] != owner[index]:
            yield index, 0
        else:
            yield index, _shared(inputs[last].ids, inputs[index].ids)
        last = index


def packed_size(inputs: Sequence[Encoded]) -> int:
    return sum(len(inputs[index].ids) - shared for index, shared in branches(inputs))


def pack(
    inputs: Sequence[Encoded], device: torch.device, owners: Sequence[int] | None = None
) -> Pack:
    """Only inputs of one owner share tokens."""
    block_tokens = _BLOCK_TOKENS.get(device.type, 512)
    capacity = sum(len(encoded.ids) for encoded in inputs) + _LENGTH_STEP
    ids, positions = np.zeros(capacity, np.int64), np.zeros(capacity, np.int64)
    subtree_end = np.arange(1, capacity + 1)
    paths: list[Any] = [None] * len(inputs)
    path, size = np.zeros(0, np.int64), 0
    causal: dict[int, int] = {}
    for index, shared in branches(inputs, owners):
        fresh = inputs[index].ids[shared:]
        path = np.concatenate([path[:shared], np.arange(size, size + len(fresh))])
        ids[size : size + len(fresh)] = fresh
        positions[path] = np.arange(len(path))
        if shared == 0 and len(fresh) > block_tokens:
            causal[size] = len(fresh)
        size += len(fresh)
        subtree_end[path] = size
        paths[index] = path
    size += -size % _LENGTH_STEP

    def tensor(values: Any) -> torch.Tensor:
        return torch.as_tensor(values, device=device)

    blocks, start = [], 0
    while start < size:
        if start in causal:
            end = start + causal[start]
            blocks.append(Block(end - start, slice(start, end), None))
        else:
            end = min(start + block_tokens, size, *(root for root in causal if root > start))
            keys = np.flatnonzero(subtree_end[:end] > start)
            queries = np.arange(start, end)[:, None]
            visible = (keys <= queries) & (queries < subtree_end[keys])
            blocks.append(Block(end - start, tensor(keys), tensor(visible)))
        start = end
    line_lengths = np.concatenate([np.diff(encoded.marks, prepend=-1) for encoded in inputs])
    return Pack(
        tensor(ids[None, :size]),
        tensor(positions[None, :size]),
        tuple(blocks),
        tensor(np.concatenate(paths)),
        tensor(np.repeat(np.arange(len(line_lengths)), line_lengths)),
        tensor([path[-1] for path in paths]),
        tuple(len(encoded.marks) for encoded in inputs),
    )


def tree_attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    blocks: Sequence[Block],
    scaling: float | None = None,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    on_cpu = query.device.type == "cpu"
    # The CPU's backward kernel is slower in bf16 than in fp32.
    dtype = torch.float32 if on_cpu and torch.is_grad_enabled() else value.dtype
    query, key, value = query.to(dtype), key.to(dtype), value.to(dtype)
    if not on_cpu:  # There, grouped heads with a mask would fall back to the slow kernel.
        repeats = query.shape[1] // key.shape[1]
        key, value = key.repeat_interleave(repeats, 1), value.repeat_interleave(repeats, 1)
    queries = query.split([block.length for block in blocks], 2)
    with torch.autocast(query.device.type, enabled=False):
        outputs = [
            scaled_dot_product_attention(
                own,
                key[:, :, block.keys],
                value[:, :, block.keys],
                attn_mask=block.visible,
                is_causal=block.visible is None,
                scale=scaling,
                enable_gqa=on_cpu,
            ).transpose(1, 2)
            for block, own in zip(blocks, queries, strict=True)
        ]
    return torch.cat(outputs, 1), None


AttentionInterface.register(ATTENTION, tree_attention)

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
from .hardware import steady_attention

ATTENTION = "prefix_tree"
_CPU_BLOCK_TOKENS, _GPU_BLOCK_TOKENS = 96, 1024
# CPU kernels are compiled for each shape, so the shapes are kept few.
_LENGTH_STEP = 32
_HIDDEN = -1e30
_WITHOUT_CAUSAL_KERNEL = ("cpu",)


@dataclass(frozen=True)
class Block:
    """A run of tokens whose attention is one call."""

    length: int
    keys: torch.Tensor | slice
    hidden: torch.Tensor | None
    """Added to the scores: 0 for a key that a token sees, else a large negative number.
    None where the run is one input's start, and plain causal attention applies."""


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
    lengths: list[int]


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
    block_tokens = _CPU_BLOCK_TOKENS if device.type == "cpu" else _GPU_BLOCK_TOKENS
    has_causal_kernel = device.type not in _WITHOUT_CAUSAL_KERNEL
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
        if has_causal_kernel and shared == 0 and len(fresh) > block_tokens:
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
            spare = -len(keys) % _LENGTH_STEP
            hidden = np.where(np.pad(visible, ((0, 0), (0, spare))), 0, _HIDDEN)
            blocks.append(
                Block(end - start, tensor(np.pad(keys, (0, spare))), tensor(hidden).bfloat16())
            )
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
        [len(path) for path in paths],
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
    query, key = query.to(value.dtype), key.to(value.dtype)
    scaling = query.shape[-1] ** -0.5 if scaling is None else scaling
    attend = _by_products if query.device.type == "cpu" else _by_kernel
    queries = query.split([block.length for block in blocks], 2)
    with torch.autocast(query.device.type, enabled=False):
        outputs = [
            attend(block_query, _keys_of(key, block), _keys_of(value, block), block.hidden, scaling)
            for block, block_query in zip(blocks, queries, strict=True)
        ]
    return torch.cat([output.transpose(1, 2) for output in outputs], 1), None


def _keys_of(states: torch.Tensor, block: Block) -> torch.Tensor:
    keys = block.keys
    return states[:, :, keys] if isinstance(keys, slice) else states.index_select(2, keys)


def _by_products(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, hidden: Any, scaling: float
) -> torch.Tensor:
    """On a CPU, two plain bf16 products are two to three times as fast as torch's kernel."""
    groups, length = key.shape[1], query.shape[2]
    scores = torch.bmm((query * scaling).reshape(groups, -1, query.shape[3]), key[0].mT)
    weights = (scores.unflatten(1, (-1, length)) + hidden).softmax(-1)
    return torch.bmm(weights.flatten(1, 2), value[0]).view(1, -1, length, value.shape[3])


def _by_kernel(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, hidden: Any, scaling: float
) -> torch.Tensor:
    # Repeated here, since grouped heads with a mask would fall back to the slow kernel.
    repeats = query.shape[1] // key.shape[1]
    key, value = key.repeat_interleave(repeats, 1), value.repeat_interleave(repeats, 1)
    mask = None if hidden is None else hidden.to(query.dtype)
    with steady_attention():
        return scaled_dot_product_attention(
            query, key, value, mask, is_causal=mask is None, scale=scaling
        )


AttentionInterface.register(ATTENTION, tree_attention)

"""Llama layers for scoring in bf16 on a CPU, where passes over memory cost as much as products.

The arithmetic is transformers', regrouped: each norm's scale is folded into the next matrix, the
three attention inputs are one product, and the activation happens inside its product.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from .packing import Block, tree_attention

_KERNELS = torch.ops.mkldnn


def can_fuse(backbone: Any) -> bool:
    config = backbone.config
    return bool(
        config.model_type == "llama"
        and config.hidden_act == "silu"
        and not (config.attention_bias or config.mlp_bias)
        and hasattr(_KERNELS, "_reorder_linear_weight")
        and _KERNELS._is_mkldnn_bf16_supported()
    )


def _prepared(weight: torch.Tensor, norm: Any = None) -> Any:
    scaled = weight if norm is None else weight.float() * norm.weight.float()
    return _KERNELS._reorder_linear_weight(scaled.bfloat16(), 256)


def _product(inputs: torch.Tensor, weight: Any, then: str = "none") -> torch.Tensor:
    return torch.as_tensor(_KERNELS._linear_pointwise(inputs, weight, None, then, [], ""))


class FusedLayer(nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        self._width, self._scaling = attention.head_dim, attention.scaling
        self._heads = attention.config.num_attention_heads
        self._shared_heads = attention.config.num_key_value_heads
        self._epsilon = layer.input_layernorm.variance_epsilon
        # Rotation pairs a head's two halves. Side by side, each pair is one complex number.
        turned = torch.cat([attention.q_proj.weight, attention.k_proj.weight])
        turned = turned.unflatten(0, (-1, 2, self._width // 2)).transpose(1, 2).flatten(0, 2)
        self._inputs = _prepared(
            torch.cat([turned, attention.v_proj.weight]), layer.input_layernorm
        )
        self._output = _prepared(attention.o_proj.weight)
        self._gate = _prepared(mlp.gate_proj.weight, layer.post_attention_layernorm)
        self._up = _prepared(mlp.up_proj.weight, layer.post_attention_layernorm)
        self._down = _prepared(mlp.down_proj.weight)

    def _normed(self, states: torch.Tensor) -> torch.Tensor:
        squares = torch.linalg.vector_norm(states, dim=-1, keepdim=True).square_()
        scale = (squares / states.shape[-1] + self._epsilon).rsqrt_()
        return torch.as_tensor(states * scale, dtype=torch.bfloat16)

    def forward(
        self,
        states: torch.Tensor,
        position_embeddings: tuple[torch.Tensor, torch.Tensor],
        blocks: Sequence[Block],
        **_: Any,
    ) -> torch.Tensor:
        heads = _product(self._normed(states), self._inputs).unflatten(-1, (-1, self._width))
        turned = heads[:, :, : self._heads + self._shared_heads]
        cos, sin = (part[:, :, None, : self._width // 2] for part in position_embeddings)
        pairs = torch.view_as_complex(turned.float().unflatten(-1, (-1, 2)))
        turned.copy_(torch.view_as_real(pairs.mul_(torch.complex(cos, sin))).flatten(-2))
        sizes = [self._heads, self._shared_heads, self._shared_heads]
        query, key, value = heads.transpose(1, 2).split(sizes, 1)
        mixed = tree_attention(self, query, key, value, None, blocks=blocks, scaling=self._scaling)[
            0
        ]
        states.add_(_product(mixed.flatten(2), self._output))
        normed = self._normed(states)
        gated = _product(normed, self._gate, "swish").mul_(_product(normed, self._up))
        return states.add_(_product(gated, self._down))

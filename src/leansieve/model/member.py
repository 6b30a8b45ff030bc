"""One model of the ensemble: a transformers backbone and its heads."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import torch
import transformers
from safetensors.torch import load_file
from torch import nn
from torch.nn.functional import logsigmoid

from .config import MemberConfig
from .fused import FusedLayer, can_fuse
from .hardware import steady_attention
from .packing import ATTENTION, Pack

LINE_HEAD_FILE = "line_head.safetensors"
OWN_KERNELS: dict[str, Any] = {"use_kernels": False}
"""For `from_pretrained`, which on a GPU would otherwise fetch code from the hub and run it."""


@dataclass(frozen=True)
class Logits:
    classes: torch.Tensor
    """One row for each input."""
    failures: Sequence[torch.Tensor] | None
    """For each input and mark, the log-odds that Lean fails there, given that it got there."""


class Member(nn.Module):
    def __init__(self, backbone: Any, config: MemberConfig) -> None:
        super().__init__()
        width = backbone.config.hidden_size
        self.backbone, self.spec = backbone, config
        self.head = nn.Linear(width, len(config.classes), bias=False)
        self.line_head = nn.Linear(width, 1) if config.line_head else None
        self.in_bf16 = False

    def use_bf16(self) -> None:
        """For matrix products only: the residual stream's large values need fp32's digits."""
        self.in_bf16 = True
        for module in self.backbone.modules():
            for weight in module.parameters(recurse=False):
                frozen_matrix = isinstance(module, nn.Linear) and not weight.requires_grad
                weight.data = weight.data.to(torch.bfloat16 if frozen_matrix else torch.float32)

    def forward(self, pack: Pack) -> Logits:
        with torch.autocast(pack.ids.device.type, torch.bfloat16, enabled=self.in_bf16):
            states = self._states(pack) if self.spec.packed_attention else self._plain_states(pack)
        if self.line_head is None:
            return Logits(self.head(states[pack.last]), None)
        # A line's odds are the sum of its tokens', so the blame can settle on the wrong token.
        by_token = self.line_head(states)[:, 0].clamp(max=30).exp()[pack.paths]
        odds = by_token.new_full((sum(pack.mark_counts),), 1e-12)
        failures = odds.index_add(0, pack.next_marks, by_token).log().split(pack.mark_counts)
        return Logits(self.head(states[pack.last]), failures)

    def _states(self, pack: Pack) -> torch.Tensor:
        output = self.backbone(
            input_ids=pack.ids, position_ids=pack.positions, use_cache=False, blocks=pack.blocks
        )
        return cast(torch.Tensor, output.last_hidden_state[0].float())

    def _plain_states(self, pack: Pack) -> torch.Tensor:
        """The same states, from one input at a time. Padding would multiply a pack's size."""
        with steady_attention():
            rows = torch.cat([
                self.backbone(input_ids=ids[None], use_cache=False).last_hidden_state[0]
                for ids in pack.ids[0, pack.paths].split(pack.lengths)
            ])  # fmt: skip
        # Each place takes the state from one of the inputs that share it.
        holders = pack.paths.new_zeros(pack.ids.shape[1])
        order = torch.arange(len(rows), device=rows.device)
        return rows[holders.scatter_reduce(0, pack.paths, order, "amax")].float()

    def class_log_odds(self, logits: Logits) -> torch.Tensor:
        valid = self.spec.valid_index
        others = [index for index in range(len(self.spec.classes)) if index != valid]
        return logits.classes[:, valid] - logits.classes[:, others].logsumexp(1)

    def log_odds(self, logits: Logits) -> torch.Tensor:
        """That each input is valid, before calibration."""
        from_head = self.class_log_odds(logits)
        if logits.failures is None or not self.spec.line_share:
            return from_head
        survives = torch.stack([logsigmoid(-row).sum() for row in logits.failures]).clamp(max=-1e-6)
        from_lines = survives - torch.log(-torch.expm1(survives))
        return torch.lerp(from_head, from_lines, self.spec.line_share)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hides its loading bars and its notes on new heads, and then restores the caller's settings."""
    logging = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def pretrained_class(config: MemberConfig) -> Any:
    if config.head == "yes_no":
        return transformers.AutoModelForCausalLM
    return transformers.AutoModelForSequenceClassification


def member_of(model: Any, config: MemberConfig) -> Member:
    """Keeps two rows of a language model's head, so the other logits are never computed."""
    model.set_attn_implementation(ATTENTION if config.packed_attention else "sdpa")
    model.requires_grad_(False)
    member = Member(model.base_model, config)
    if config.head == "yes_no":
        rows = model.get_output_embeddings().weight[list(config.answer_ids)]
    else:
        rows = model.score.weight
    member.head.weight = nn.Parameter(rows.detach().float().clone(), requires_grad=False)
    return member


@quiet_transformers()
def load_member(folder: Path, config: MemberConfig, in_bf16: bool, device: torch.device) -> Member:
    model = pretrained_class(config).from_pretrained(
        folder, dtype="auto" if in_bf16 else torch.float32, local_files_only=True,
        use_safetensors=True, **OWN_KERNELS,
    )  # fmt: skip
    member = member_of(model, config)
    if member.line_head is not None:
        member.line_head.load_state_dict(load_file(folder / LINE_HEAD_FILE))
    if in_bf16 and device.type == "cpu" and config.packed_attention and can_fuse(member.backbone):
        member.backbone.layers = nn.ModuleList(map(FusedLayer, member.backbone.layers))
    if in_bf16:
        member.use_bf16()
    return member.eval().to(device)

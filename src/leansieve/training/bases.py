"""Builds members from a base model, and restores or merges their adapters."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, cast

import torch
from peft import LoraConfig, PeftModel, get_peft_model, set_peft_model_state_dict
from peft.tuners.lora import Linear as LoraLinear
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, PreTrainedTokenizerFast

from leansieve.dataset.labels import BINARY_CLASSES, OUTCOME_CLASSES, VALID_INDEX
from leansieve.model.config import MemberConfig
from leansieve.model.encoding import Encoder
from leansieve.model.hardware import steady_attention
from leansieve.model.member import (
    LINE_HEAD_FILE,
    OWN_KERNELS,
    Member,
    member_of,
    pretrained_class,
    quiet_transformers,
)
from leansieve.recipes import Recipe
from leansieve.system import LeansieveError, read_json, write_json
from leansieve.system.hub import model_folder

HEADS_FILE = "heads.safetensors"


class BaseModel:
    def __init__(self, recipe: Recipe, with_weights: bool = True) -> None:
        self._recipe = recipe
        self.folder = model_folder(recipe.base.model, recipe.base.revision, with_weights)
        self.encoder = Encoder(self.folder / "tokenizer.json", recipe.encoding)

    def member_config(self, name: str) -> MemberConfig:
        member = self._recipe.members[name]
        answers = (" no", " yes") if member.head == "yes_no" else ()
        return MemberConfig(
            path=f"members/{name}",
            head=member.head,
            classes=OUTCOME_CLASSES if member.classes == "outcomes" else BINARY_CLASSES,
            valid_index=VALID_INDEX,
            answer_ids=tuple(map(self.encoder.single_token, answers)),
            weight=member.weight,
            line_head=member.line_head,
            line_share=member.line_share if member.line_head else 0.0,
            packed_attention=self._recipe.training.packed_attention,
        )

    @quiet_transformers()
    def _load(self, member: MemberConfig, dtype: torch.dtype) -> Any:
        config = AutoConfig.from_pretrained(self.folder)
        if (getattr(config, "sliding_window", None) or 10**9) < self._recipe.encoding.max_tokens:
            raise LeansieveError(f"{self._recipe.base.model}: its window is below `max_tokens`")
        if layers := self._recipe.base.layers:
            config.num_hidden_layers = min(layers, config.num_hidden_layers)
            if getattr(config, "layer_types", None):
                config.layer_types = config.layer_types[:layers]
        if member.head == "classification":
            config.id2label = dict(enumerate(member.classes))
            config.label2id = {name: index for index, name in config.id2label.items()}
            config.pad_token_id = self._tokenizer().pad_token_id
        return pretrained_class(member).from_pretrained(
            self.folder, config=config, dtype=dtype, **OWN_KERNELS
        )

    def _tokenizer(self) -> Any:
        tokenizer = PreTrainedTokenizerFast.from_pretrained(self.folder)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return tokenizer

    def new_member(self, name: str, in_bf16: bool) -> Member:
        """The base with a fresh LoRA adapter, and heads that start undecided."""
        config, training = self.member_config(name), self._recipe.training
        member = member_of(self._load(config, torch.bfloat16 if in_bf16 else torch.float32), config)
        torch.manual_seed(self._recipe.seed + sorted(self._recipe.members).index(name))
        lora = LoraConfig(
            r=training.lora_rank,
            lora_alpha=training.lora_alpha,  # type: ignore[arg-type]
            target_modules=list(training.lora_targets) or "all-linear",
        )
        if training.gradient_checkpointing:
            # The backward pass must recompute with the kernel that the forward pass used.
            member.backbone.gradient_checkpointing_enable(
                {"use_reentrant": False, "context_fn": lambda: (nullcontext(), steady_attention())}
            )
        try:
            member.backbone = get_peft_model(member.backbone, lora)
        except ValueError as error:
            raise LeansieveError(f"training.lora_targets: {error}") from None
        for layer in member.backbone.modules():
            if training.fused_lora and isinstance(layer, LoraLinear):
                layer.forward = partial(_lora_forward, layer)  # type: ignore[method-assign]
        if config.head == "classification":
            torch.nn.init.zeros_(member.head.weight).requires_grad_(True)
        if member.line_head is not None:
            torch.nn.init.zeros_(member.line_head.weight)
            torch.nn.init.constant_(member.line_head.bias, -4.5)
        if in_bf16:
            member.use_bf16()
        return member

    @quiet_transformers()
    def merge(self, name: str, adapter: Path, out: Path) -> None:
        """Writes an ordinary transformers folder, with the line head in a file beside it."""
        config = self.member_config(name)
        model = self._load(config, torch.float32)
        PeftModel.from_pretrained(model.base_model, adapter, torch_device="cpu").merge_and_unload()
        heads = load_file(adapter / HEADS_FILE)
        if config.head == "classification":
            model.score.weight.data = heads["head.weight"]
        if self._recipe.ship.weights == "bf16":
            round_to_bf16(model)
        model.save_pretrained(out)
        self._tokenizer().save_pretrained(out)
        _spell_for_transformers_4(out)
        if config.line_head:
            line_head = {key: heads[f"line_head.{key}"] for key in ("weight", "bias")}
            save_file(line_head, out / LINE_HEAD_FILE)


def round_to_bf16(model: torch.nn.Module) -> None:
    """Rounds up or down at random, by nearness, which keeps an update on average.

    Rounding to the nearest would take a weight whose update is small back to the base's value.
    """
    generator = torch.Generator().manual_seed(0)
    for weight in model.parameters():
        noise = torch.randint(2**16, weight.shape, dtype=torch.int32, generator=generator)
        weight.data.view(torch.int32).add_(noise).bitwise_and_(-(2**16))
    model.to(torch.bfloat16)


def _spell_for_transformers_4(member: Path) -> None:
    """It does not know `rope_parameters`, and would silently rotate by another angle."""
    config = read_json(member / "config.json")
    if rope := config.get("rope_parameters"):
        scaling = None if rope["rope_type"] == "default" else rope
        config |= {"rope_theta": rope["rope_theta"], "rope_scaling": scaling}
        write_json(member / "config.json", config)
    tokenizer = read_json(member / "tokenizer_config.json")
    tokenizer["tokenizer_class"] = "PreTrainedTokenizerFast"
    write_json(member / "tokenizer_config.json", tokenizer)


def _lora_forward(layer: Any, inputs: torch.Tensor) -> torch.Tensor:
    """peft's sum, without its four passes over the wide output, which a CPU is slow at."""
    rows = inputs.flatten(0, -2).to(layer.base_layer.weight.dtype)
    narrow = layer.lora_A["default"](rows) * layer.scaling["default"]
    output = layer.base_layer(rows).addmm_(narrow, layer.lora_B["default"].weight.T.to(rows.dtype))
    return cast(torch.Tensor, output.unflatten(0, inputs.shape[:-1]))


def save_adapter(member: Member, folder: Path) -> None:
    member.backbone.save_pretrained(folder, save_embedding_layers=False)
    (folder / "README.md").unlink(missing_ok=True)
    heads = {k: v for k, v in member.state_dict().items() if not k.startswith("backbone.")}
    save_file(heads, folder / HEADS_FILE)


def load_adapter(member: Member, folder: Path) -> None:
    set_peft_model_state_dict(member.backbone, load_file(folder / "adapter_model.safetensors"))
    member.load_state_dict(load_file(folder / HEADS_FILE), strict=False)

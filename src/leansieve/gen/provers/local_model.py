"""Samples from a transformers model in this process."""

import threading
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

from leansieve.gen.provers.prompts import Completion, Prompt, Refused
from leansieve.model.config import EncodingConfig
from leansieve.model.encoding import Encoder
from leansieve.model.hardware import best_device, has_fast_bf16, steady_attention
from leansieve.model.member import OWN_KERNELS, quiet_transformers
from leansieve.recipes.schema import Prover
from leansieve.syntax.replies.fences import FENCE
from leansieve.system import LeansieveError
from leansieve.system.hub import model_folder


class LocalModel:
    @quiet_transformers()
    def __init__(self, prover: Prover) -> None:
        folder, device = model_folder(prover.models[0], prover.revision), best_device()
        Encoder(folder / "tokenizer.json", EncodingConfig())  # Refuses one that loses Lean text.
        self._tokenizer: Any = PreTrainedTokenizerFast.from_pretrained(folder)
        if prover.prompt != "completion" and not self._tokenizer.chat_template:
            raise LeansieveError(
                f'{prover.models[0]}: has no chat template; use prompt = "completion"'
            )
        dtype = torch.bfloat16 if has_fast_bf16(device) else torch.float32
        self._model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, **OWN_KERNELS)
        self._model.to(device)
        self._prover, self._lock = prover, threading.Lock()

    def complete(self, prompt: Prompt, count: int, seed: int) -> list[Completion]:
        prover, tokenizer = self._prover, self._tokenizer
        with self._lock:
            if isinstance(prompt, str):
                inputs = tokenizer(prompt, return_tensors="pt")
            else:
                inputs = tokenizer.apply_chat_template(
                    prompt, add_generation_prompt=True, return_tensors="pt", return_dict=True
                )
            start = inputs["input_ids"].shape[1]
            room = min(prover.max_tokens, self._model.config.max_position_embeddings - start)
            if room < 1:
                raise Refused(f"{prover.models[0]}: the prompt is longer than its context")
            sampling = {"temperature": prover.temperature, "top_p": prover.top_p, "top_k": 0}
            stop = {"stop_strings": FENCE, "tokenizer": tokenizer}
            torch.manual_seed(seed)
            output = self._generate(
                input_ids=inputs["input_ids"].to(self._model.device).repeat(count, 1),
                attention_mask=inputs["attention_mask"].to(self._model.device).repeat(count, 1),
                max_new_tokens=room,
                do_sample=prover.temperature > 0,
                pad_token_id=tokenizer.eos_token_id,
                **(sampling if prover.temperature > 0 else {}),
                **(stop if isinstance(prompt, str) else {}),
            )
        return [
            Completion(
                tokenizer.decode(tokens, skip_special_tokens=True),
                len(tokens) == room and tokens[-1] != tokenizer.eos_token_id,
                Path(prover.models[0]).name,
            )
            for tokens in output[:, start:].tolist()
        ]

    @quiet_transformers()
    def _generate(self, **options: Any) -> Any:
        with steady_attention():
            return self._model.generate(**options)

    def close(self) -> None:
        """Gives the GPU's memory back for training."""
        self._model = None
        torch.cuda.empty_cache()

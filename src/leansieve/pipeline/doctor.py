"""Checks a recipe's needs in seconds, before hours are spent on it."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx
import psutil

from leansieve.dataset.labels import outcome_of
from leansieve.lean.backends.choosing import try_known_proofs
from leansieve.lean.install.toolchain import KERNEL_WARNING, has_unsound_kernel
from leansieve.lean.pool.checkers import open_pool
from leansieve.lean.processes import confinement
from leansieve.lean.project import prepared_options
from leansieve.lean.verdict import Attempt
from leansieve.model.config import ModelError
from leansieve.pipeline.data import benchmark_statements
from leansieve.pipeline.searching import statements_to_search
from leansieve.recipes import Recipe
from leansieve.recipes.schema import Prover, Source
from leansieve.sources.reading import source_rows
from leansieve.system import LeansieveError, first_line
from leansieve.text.header import header_end

_GB = 2**30
_CPU_PARAMETERS = 1.5e9
"""Larger models are not worth training without a GPU."""


@dataclass(frozen=True)
class Finding:
    subject: str
    ok: bool
    detail: str


def diagnose(recipe: Recipe, workdir: Path) -> Iterator[Finding]:
    doctor = _Doctor(recipe, workdir)
    checks: dict[str, Callable[[], str]] = {
        "base model": doctor.base,
        "memory": doctor.memory,
        "disk": doctor.disk,
        **{
            f"source {n}": partial(doctor.source, n, s) for n, s in recipe.enabled_sources().items()
        },
        "benchmarks": lambda: f"{len(benchmark_statements(recipe))} statements",
        **{f"prover {n}": partial(_prover, p) for n, p in recipe.enabled_provers().items()},
        "Lean": doctor.lean,
        "confinement": confinement.described,
    }
    for subject, check in checks.items():
        try:
            yield Finding(subject, True, check())
        except (LeansieveError, ModelError, OSError) as error:
            yield Finding(subject, False, first_line(error))


class _Doctor:
    def __init__(self, recipe: Recipe, workdir: Path) -> None:
        self._recipe, self._workdir = recipe, workdir.resolve()
        self._parameters = self._activations = 0
        self._headers: set[str] = set()

    def base(self) -> str:
        import torch
        from transformers import AutoConfig, AutoModelForCausalLM

        from leansieve.training.bases import BaseModel

        base = BaseModel(self._recipe, with_weights=False)
        for name in self._recipe.members:
            base.member_config(name)
        config = AutoConfig.from_pretrained(base.folder)
        with torch.device("meta"):
            self._parameters = AutoModelForCausalLM.from_config(config).num_parameters()
        training = self._recipe.training
        tokens = max(training.pack_tokens, self._recipe.encoding.max_tokens)
        if not training.packed_attention:
            # Attempts then share no tokens, and one problem's may have shared nearly all.
            tokens = max(tokens, training.attempts_together * self._recipe.encoding.max_tokens)
        layer = 24 * config.hidden_size + 8 * config.intermediate_size
        kept = 4 * config.hidden_size if training.gradient_checkpointing else layer
        self._activations = tokens * (config.num_hidden_layers * kept + 2 * layer)
        return f"{self._parameters / 1e6:,.0f}M parameters; its tokenizer keeps Lean text"

    def memory(self) -> str:
        """Estimates: training holds one member, scoring holds all, and merging is in fp32."""
        import torch

        if not self._parameters:
            raise LeansieveError("unknown without the base model")
        weights = 2 * self._parameters if torch.cuda.is_available() else 4 * self._parameters
        needed = 1.2 * max(weights + self._activations, weights * len(self._recipe.members))
        if torch.cuda.is_available():
            merging = _enough("RAM to merge", 4.8 * self._parameters, psutil.virtual_memory().total)
            total = torch.cuda.get_device_properties(0).total_memory
            return f"{_enough('GPU memory', needed, total)}; {merging}"
        if self._parameters > _CPU_PARAMETERS:
            raise LeansieveError(f"no CUDA GPU; about {needed / 2 / _GB:.0f} GB of one is needed")
        return _enough("RAM", needed, psutil.virtual_memory().total)

    def disk(self) -> str:
        width = 2 if self._recipe.ship.weights == "bf16" else 4
        # An older ship/ stays until the new one is whole.
        needed = 2 * width * self._parameters * len(self._recipe.members) + 2 * _GB
        existing = next(path for path in (self._workdir, *self._workdir.parents) if path.exists())
        return _enough("free space", needed, shutil.disk_usage(existing).free)

    def source(self, name: str, source: Source) -> str:
        few = source.model_copy(update={"limit": min(source.limit or 20, 20), "sample": None})
        read = statements_to_search if source.kind == "search" else source_rows
        rows = list(read(name, few, self._recipe.seed, Counter()))
        if not rows:
            raise LeansieveError("its first rows give no statement or attempt")
        for row in rows:
            if outcome_of(row) is None or source.mutate:
                text = row.get("lean") or row["statement"]
                self._headers.add(text[: header_end(text)].strip())
        return "its first rows read well"

    def lean(self) -> str:
        if not self._headers and not self._recipe.lean.project:
            return "not needed: no readable source has rows to label"
        options = prepared_options(self._recipe.lean).model_copy(update={"workers": 1})
        with closing(open_pool(options)) as pool:
            for header in sorted(self._headers or {""})[:8]:
                verdict = pool.check(Attempt(f"{header}\nexample : True := True.intro\n"), 600)
                if not verdict.valid:
                    raise LeansieveError(f"the header {header!r} fails: {verdict.error}")
            judged = f"judges {try_known_proofs(pool)} true and false proofs right"
        warning = f". Warning: {KERNEL_WARNING}" if has_unsound_kernel(verdict.toolchain) else ""
        return f"{verdict.toolchain} accepts the sources' headers, and {judged}{warning}"


def _enough(what: str, needed: float, present: float) -> str:
    detail = f"about {needed / _GB:.1f} GB of {what} needed, {present / _GB:.1f} GB present"
    if needed > present:
        raise LeansieveError(detail)
    return detail


def _prover(prover: Prover) -> str:
    from leansieve.gen.provers.endpoint import key_of
    from leansieve.gen.provers.server import answers, find_program, require_vllm_needs
    from leansieve.system.hub import model_folder

    if not prover.url:
        model_folder(prover.models[0], prover.revision, with_weights=False)
        return "runs in this process"
    key = key_of(prover)
    if not answers(prover.url):
        if prover.start and (program := find_program(prover.start[0])):
            if Path(program).stem == "vllm":
                require_vllm_needs(program)
            return f"will be started with {prover.start[0]}"
        missing = f", and {prover.start[0]} is not installed" if prover.start else ""
        raise LeansieveError(f"nothing answers at {prover.url}{missing}")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    status = httpx.get(f"{prover.url.rstrip('/')}/models", headers=headers, timeout=30).status_code
    if status >= 400:
        raise LeansieveError(f"{prover.url} answers HTTP {status}; check the address and the key")
    return f"{prover.url} answers"

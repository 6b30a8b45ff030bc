"""How each phrase fared in training, and small networks that judge a file's lines by that.

A small language model cannot tell a lemma that exists from one that a prover made up. A count can.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.functional import gelu, softplus

from ..model.config import ModelError
from .clues import CLUES, Library
from .evidence import FEATURES, Evidence, PhraseCounts, evidence_of
from .simulation.findings import Finding
from .simulation.lemmas import Lemmas

LEXICON_FILE = "lexicon.safetensors"
_FORMATS = (1, 2, 3)
"""The second adds the clues and their library, and the third the simulation and its lemmas."""
_WIDTH = 64


class LineNetwork(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.centre = nn.Parameter(torch.zeros(features), requires_grad=False)
        self.spread = nn.Parameter(torch.ones(features), requires_grad=False)
        self.first = nn.Linear(features, _WIDTH)
        self.from_line = nn.Linear(_WIDTH, _WIDTH)
        self.from_file = nn.Linear(_WIDTH, _WIDTH, bias=False)
        self.line_head = nn.Linear(_WIDTH, 1)
        self.file_head = nn.Linear(_WIDTH, 1)
        self.peak_weight = nn.Parameter(torch.tensor(1.0))
        nn.init.constant_(self.line_head.bias, -4)

    def forward(
        self, features: torch.Tensor, sizes: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The log-odds that each file is valid, and that each line fails if Lean gets there."""
        files = torch.repeat_interleave(sizes)

        def total(values: torch.Tensor) -> torch.Tensor:
            return values.new_zeros(len(sizes), values.shape[1]).index_add(0, files, values)

        states = gelu(self.first((features - self.centre) / self.spread))
        around = self.from_file(total(states) / sizes[:, None])
        states = gelu(self.from_line(states) + around[files])
        failures = self.line_head(states)
        # Squared odds, so that one doubtful line outweighs many sound ones.
        peak = (total((2 * failures.clamp(max=5)).exp()) + 1e-12).log() / 2
        log_odds = self.file_head(total(states) / sizes[:, None]) - self.peak_weight * peak
        return log_odds[:, 0], failures[:, 0]


class Judgement(NamedTuple):
    log_odds: float
    failures: torch.Tensor
    """For each line, the log-odds that it fails if Lean gets there."""


@dataclass(frozen=True)
class Lexicon:
    table: PhraseCounts
    networks: nn.ModuleList
    library: Library | None
    lemmas: Lemmas | None = None

    @property
    def examine(self) -> Callable[[str], Evidence]:
        """Holds no network, so it can be sent to a process that has not imported torch."""
        return partial(evidence_of, self.table, self.library, self.lemmas)

    @torch.inference_mode()
    def __call__(self, evidence: Evidence) -> Judgement:
        """For one file that has a line."""
        features = torch.from_numpy(evidence.features)
        found = [network(features, torch.tensor([len(features)])) for network in self.networks]
        log_odds, failures = (torch.stack(outputs).mean(0) for outputs in zip(*found, strict=True))
        if self.library is not None:
            # That every line passes, which ranks one theorem's attempts better than the head alone.
            doubt = softplus(failures.double()).sum().clamp(1e-9, 50)
            log_odds = (log_odds - doubt.expm1().log()) / 2
        return Judgement(float(log_odds), failures)

    def save(self, path: Path) -> None:
        more: dict[str, NDArray[Any]] = {}
        if self.library is not None:
            more["names"] = self.library.hashes.view(np.int32)
        if self.lemmas is not None:
            more["lemmas"] = np.frombuffer("\n".join(self.lemmas.lines).encode(), np.uint8)
        save_file({
            "format": torch.tensor(_FORMATS[len(more)]),
            **{key: torch.from_numpy(values.copy()) for key, values in more.items()},
            "judges": torch.tensor(len(self.networks)),
            "phrases": torch.from_numpy(self.table.phrases.astype(np.int64)),
            "counts": torch.from_numpy(self.table.counts),
            **self.networks.state_dict(),
        }, path)  # fmt: skip

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            saved = load_file(path)
        except (OSError, SafetensorError) as error:
            raise ModelError(f"{path}: cannot be loaded ({error})") from None
        if int(saved.pop("format", 0)) not in _FORMATS:
            raise ModelError(f"{path}: needs a newer leansieve")
        phrases, counts = saved.pop("phrases").numpy(), saved.pop("counts").numpy()
        library = (
            Library(saved.pop("names").numpy().view(np.uint32).copy()) if "names" in saved else None
        )
        lemmas = None
        if "lemmas" in saved:
            lemmas = Lemmas(saved.pop("lemmas").numpy().tobytes().decode().split("\n"))
        features = FEATURES + CLUES * (library is not None) + len(Finding) * (lemmas is not None)
        networks = nn.ModuleList(LineNetwork(features) for _ in range(int(saved.pop("judges"))))
        networks.load_state_dict(saved)
        return cls(
            PhraseCounts(phrases.astype(np.uint32), counts.copy()), networks, library, lemmas
        )

"""How each phrase fared in training, and small networks that judge a file's lines by that.

A small language model cannot tell a lemma that exists from one that a prover made up. A count can.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.functional import gelu, softplus

from ..syntax.header import bare_code
from .clues import CLUES, Library, clues_of
from .config import ModelError
from .line_features import FAMILIES, MEASURES, LineFeatures
from .simulation.findings import Finding, Notes, as_rows, open_lines
from .simulation.lemmas import Lemmas
from .simulation.runner import simulate

LEXICON_FILE = "lexicon.safetensors"
_FORMATS = (1, 2, 3)
"""The second adds the clues and their library, and the third the simulation and its lemmas."""
_SUMMARIES = 7
FEATURES = MEASURES + len(FAMILIES) * _SUMMARIES
_WIDTH = 64
_PRIOR_FAILURES = 0.2
_PRIOR_EXPECTED = 0.03

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class PhraseCounts:
    phrases: NDArray[np.uint32]
    """Sorted."""
    counts: Floats
    """For each: the groups in which it passed, its failures, and the failures to be expected
    from its lines' sources and from lines at large."""

    def of(self, phrases: NDArray[np.uint32]) -> Floats:
        if not len(self.phrases):
            return np.zeros((len(phrases), self.counts.shape[1]), np.float32)
        places = np.minimum(np.searchsorted(self.phrases, phrases), len(self.phrases) - 1)
        found: Floats = self.counts[places] * (self.phrases[places] == phrases)[:, None]
        return found


def features_of(described: LineFeatures, counts: Floats) -> Floats:
    """A row for each line: its measures, and each family's counts summed up."""
    passed, failed, by_source, at_large = counts.T
    excess = np.log((failed + _PRIOR_FAILURES) / (by_source + _PRIOR_FAILURES))
    risk = np.log((failed + _PRIOR_FAILURES) / (at_large + _PRIOR_FAILURES))
    company = np.log((by_source + _PRIOR_EXPECTED) / (at_large + _PRIOR_EXPECTED))
    starts = np.flatnonzero(np.diff(described.slots, prepend=-1))
    sizes = np.diff(starts, append=len(described.slots))
    summaries = np.zeros((len(described.lines) * len(FAMILIES), _SUMMARIES), np.float32)
    summaries[described.slots[starts]] = np.stack([
        np.maximum.reduceat(excess, starts),
        np.add.reduceat(excess, starts) / sizes,
        np.maximum.reduceat(risk, starts),
        np.log1p(np.minimum.reduceat(passed, starts)),
        np.log1p(np.add.reduceat(1 / (1 + passed), starts)),
        np.log1p(np.add.reduceat((passed == 0) * 1.0, starts)),
        np.add.reduceat(company, starts) / sizes,
    ], 1)  # fmt: skip
    return np.hstack([described.measures, summaries.reshape(-1, FEATURES - MEASURES)])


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


def beyond_counts(
    source: str, lines: NDArray[np.int32], library: Library | None, lemmas: Lemmas | None
) -> tuple[list[Floats], Notes]:
    """The networks' other inputs, and the simulation's notes."""
    parts = [] if library is None else [clues_of(source, len(lines), library)]
    notes = {} if lemmas is None else simulate(source, lemmas)
    parts += [] if lemmas is None else [as_rows(notes, lines.tolist())]
    return parts, notes


class Judgement(NamedTuple):
    log_odds: float
    failures: torch.Tensor
    """For each line, the log-odds that it fails if Lean gets there."""
    source: str
    notes: Notes

    @property
    def length(self) -> int:
        """Of what the simulation cannot vouch for."""
        return open_lines(self.notes) if self.notes else len(bare_code(self.source))


@dataclass(frozen=True)
class Lexicon:
    table: PhraseCounts
    networks: nn.ModuleList
    library: Library | None
    lemmas: Lemmas | None = None

    @torch.inference_mode()
    def __call__(self, described: LineFeatures) -> Judgement:
        """For one file that has a line."""
        counted = features_of(described, self.table.of(described.phrases))
        others, notes = beyond_counts(described.source, described.lines, self.library, self.lemmas)
        features = torch.from_numpy(np.hstack([counted, *others]))
        found = [network(features, torch.tensor([len(features)])) for network in self.networks]
        log_odds, failures = (torch.stack(outputs).mean(0) for outputs in zip(*found, strict=True))
        if self.library is not None:
            # That every line passes, which ranks one theorem's attempts better than the head alone.
            doubt = softplus(failures.double()).sum().clamp(1e-9, 50)
            log_odds = (log_odds - doubt.expm1().log()) / 2
        return Judgement(float(log_odds), failures, described.source, notes)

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

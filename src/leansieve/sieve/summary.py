"""What a run of the sieve confirmed, and at what price."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class SieveSummary:
    attempts: int = 0
    theorems: int = 0
    confirmed: dict[str, str | int] = field(default_factory=dict)
    """Each confirmed theorem, with the id of its first proof."""
    outcomes: Counter[str] = field(default_factory=Counter)
    lean_seconds: float = 0.0
    scoring_seconds: float = 0.0
    everything_seconds: float = 0.0
    """To check every attempt: recorded in a replay, else estimated from the checks made."""
    skipped: int = 0
    """Rows that a replay had no verdict or time for."""
    unconfirmed: float = 0.0
    """An estimate of the theorems that have a valid attempt, and were not confirmed."""
    scored: int = 0
    """Attempts that `model` scored."""
    repaired: dict[str, str | int] = field(default_factory=dict)
    """Other theorems, each with the id of the attempt that was mended into its proof."""

    def __str__(self) -> str:
        saved = max(0.0, self.everything_seconds - self.lean_seconds)
        skipped = f" {self.skipped} rows had no verdict or time to replay." if self.skipped else ""
        repaired = f" Repaired {len(self.repaired)} more." if self.repaired else ""
        price = (
            f"an estimated {self.unconfirmed:.1f} provable theorems left unconfirmed"
            if self.unconfirmed
            else "no provable theorem left unconfirmed"
        )
        return (
            f"Confirmed {len(self.confirmed)} of {self.theorems} theorems with "
            f"{self.outcomes.total()} checks of {self.attempts} attempts.{repaired}{skipped}\n"
            f"Lean time: {self.lean_seconds:.1f} s, saving about {saved:.1f} s against checking "
            f"everything, with {price}.\n"
            f"Scoring time: {self.scoring_seconds:.1f} s, for {self.scored} attempts."
        )

"""The built-in core-Lean problems, filled in from the templates in `families/`.

A template starts at a line `== [false] name=low..high name=one;other`. The file up to the proof
follows, with `${expression}` over those names. Then come its proofs, each continued by indented
lines: `> tactics`, `: term`, or `@ lemma arguments` for the usual ways to apply a lemma.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from simpleeval import simple_eval

from leansieve.records import Json
from leansieve.sources.styles import Style
from leansieve.sources.variations import specialised, with_spare_fact
from leansieve.system import digest

FAMILIES = Path(__file__).parent / "families"
BENCHMARK_FILE = Path(__file__).parent / "benchmark.lean"


@dataclass(frozen=True)
class Template:
    family: str
    number: int
    settings: tuple[str, ...]
    text: str

    @property
    def is_true(self) -> bool:
        return "false" not in self.settings


def templates() -> list[Template]:
    found = []
    for file in sorted(FAMILIES.glob("*.txt")):
        parts = re.split(r"^==(.*)\n", file.read_text(encoding="utf-8"), flags=re.MULTILINE)
        for number, (settings, text) in enumerate(zip(parts[1::2], parts[2::2], strict=True)):
            found.append(Template(file.stem, number, tuple(settings.split()), text.strip()))
    return found


def builtin_rows(instances: int, seed: int) -> Iterator[Json]:
    """One row for each proof of each instance. Every template has its turn before any repeats."""
    shuffled = templates()
    random.Random(seed).shuffle(shuffled)
    for instance in range(instances):
        for template in shuffled:
            name = f"{template.family}-{template.number}"
            rng = random.Random(f"{seed} {name} {instance}")
            text = _filled(template, rng)
            text = specialised(text, rng) if instance else text
            # Instances that differ in names, layout or a spare hypothesis are one problem.
            group = f"{name}-{digest(text)[:8]}"
            text = with_spare_fact(text, rng)
            style = Style.draw(text, rng)
            opening, *proofs = re.split(r"\n(?=[>:@] )", style.renamed(text))
            for number, proof in enumerate(_spelled_out(opening, proofs, rng)):
                yield {
                    "id": f"{name}-{instance}-{number}",
                    "lean": style.file(opening, proof),
                    "statement": style.file(opening, "> sorry"),
                    "problem": f"{name}-{instance}",
                    "group": group,
                    "family": template.family,
                    "prover": "template",
                }


def _filled(template: Template, rng: random.Random) -> str:
    values: dict[str, int | str] = {}
    for setting in template.settings:
        name, _, choices = setting.partition("=")
        if ".." in choices:
            values[name] = rng.randint(*map(int, choices.split("..")))
        elif choices:
            values[name] = rng.choice(choices.split(";"))
    return re.sub(
        r"\$\{(.*?)\}", lambda hole: str(simple_eval(hole[1], names=values)), template.text
    )


def _spelled_out(opening: str, proofs: list[str], rng: random.Random) -> Iterator[str]:
    for proof in proofs:
        if not proof.startswith("@"):
            yield proof
            continue
        use = proof[2:]
        lemma = use.split()[0]
        yield rng.choice([f"> exact {use}", f": {use}"])
        by_name = f"> rw [{lemma}]" if " = " in opening.rpartition(") :")[2] else f"> apply {lemma}"
        yield rng.choice([
            by_name, by_name, f"> apply {lemma} <;> assumption",
            f"> simp [{use}]", f"> have key := {use}\n  exact key", f"> simpa using {use}",
        ])  # fmt: skip

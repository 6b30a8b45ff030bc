"""Writes the table of renamed lemmas that `leansieve migrate` uses, from libraries' git history.

Mathlib deprecates a name for some months and then deletes it, so a look at every month finds them.
Usage: python scripts/removed_names.py REVISION MATHLIB_CLONE [OTHER_CLONE ...]
"""

import io
import re
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

TABLE = Path(__file__).parents[1] / "src" / "leansieve" / "gen" / "migration" / "removed_names.tsv"
LEAN_4_9, LEAN_4_15 = date(2024, 6, 15), date(2025, 1, 5)
# Competition problems need no more, and the rest would make the table several times as long.
SUBJECTS = re.compile(
    r"Batteries/Data/(Nat|Int|Rat)/|Mathlib/(Init/|Logic/(Basic|Function)"
    r"|Algebra/(Order/(?!Hom|Module|Interval|Nonneg|Sub/WithTop)|BigOperators|GeomSum|GroupPower"
    r"|Parity|Divisibility|(Group|GroupWithZero|Ring|Field)/(Basic|Defs|Units|Even|Parity|Int|Nat))"
    r"|Order/(Basic|Defs|Lattice|MinMax|Monotone|Bounds|Interval/(Finset|Set/Basic))"
    r"|Data/(Nat|Int|Rat|Real|NNReal|Complex|ZMod|Finset|Set/Basic|Fintype/Card)\b"
    r"|Analysis/(SpecialFunctions|MeanInequalities|Complex/(Basic|Norm|Expo|Trig)|Real)"
    r"|NumberTheory/(Divisors|Padics/PadicVal))"
)
# What the history does not show: names from core Lean, names that to_additive made and nothing
# deprecated, and pairs that swapped their meanings.
ALSO = {
    "abs_add": "abs_add_le",
    "Function.funext_iff": "funext_iff",
    "Nat.pow_le_pow_of_le_left": "Nat.pow_le_pow_left",
    "Nat.pow_le_pow_of_le_right": "Nat.pow_le_pow_right",
    "add_le_add_left": "add_le_add_right",
    "add_le_add_right": "add_le_add_left",
    "add_lt_add_left": "add_lt_add_right",
    "add_lt_add_right": "add_lt_add_left",
}
NAME = r"[^\s(){}\[\]:,⦃⟨⟩\"]+"
EVENT = re.compile(
    rf"^namespace (?P<namespace>{NAME})|^(?:@\[.*\] )?(?:public |noncomputable )*(?P<scope>section|mutual)\b"
    rf"|^(?P<end>end)\b|(?:@\[(?P<attributes>(?:[^\[\]]|\[[^\[\]]*\])*)\]\s*)?"
    rf"(?<!\S)(?:(?:protected|nonrec|noncomputable)\s+)*(?:theorem|lemma|alias|def|abbrev)\s+"
    rf"(?P<name>{NAME})(?:\s*:=\s*(?P<target>{NAME}))?",
    re.MULTILINE,
)


def git(clone: str, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", clone, *arguments], capture_output=True, check=True).stdout


def files_on(clone: str, revision: str, day: date) -> Iterator[str]:
    commit = git(clone, "rev-list", "-1", "--first-parent", f"--before={day}", revision)
    listed = git(clone, "ls-tree", "-r", "--name-only", commit.decode().strip()).decode()
    paths = [path for path in listed.splitlines() if SUBJECTS.match(path)]
    if paths:
        packed = git(clone, "archive", commit.decode().strip(), *paths)
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                yield archive.extractfile(member).read().decode()


def declarations(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each name, and for a deprecated one what its successor may be, innermost namespace first."""
    scopes: list[str] = []
    for event in EVENT.finditer(re.sub(r"/-.*?-/|--[^\n]*", "", text, flags=re.DOTALL)):
        if event["namespace"] or event["scope"]:
            scopes.append(event["namespace"] or "")
        elif event["end"]:
            del scopes[-1:]
        else:
            name = ".".join([*filter(None, scopes), event["name"]]).rpartition("_root_.")[2]
            found = re.search(rf"\bdeprecated\b\s*({NAME})?", event["attributes"] or "")
            new = found and (found[1] or event["target"])
            parts = name.split(".")[:-1] if new and not new.startswith("_root_.") else []
            prefixes = [parts[:count] for count in range(len(parts), -1, -1)] if new else []
            yield name, [".".join([*prefix, new.removeprefix("_root_.")]) for prefix in prefixes]


def main(revision: str, *clones: str) -> None:
    days = [LEAN_4_9 + timedelta(30 * count) for count in range(120)]
    successors: dict[str, dict[str, None]] = {}
    published: set[str] = set()
    for day in sorted({LEAN_4_15, *(day for day in days if day < date.today())}):
        found = [
            declared
            for clone in clones
            for text in files_on(clone, revision if clone == clones[0] else "HEAD", day)
            for declared in declarations(text)
        ]
        names = {name for name, _ in found}
        published |= names if day in (LEAN_4_9, LEAN_4_15) else set()
        for old, guesses in found:
            # A successor that is not among these files may be in any of the namespaces.
            guesses = [new for new in guesses if new != old]
            guesses = [new for new in guesses if new in names][:1] or guesses
            successors.setdefault(old, {}).update(dict.fromkeys(guesses))
    # Names that to_additive makes are declared nowhere until they are deprecated.
    wanted = [old for old in successors if old in published or re.search("add|sum|sub|neg", old)]
    table: dict[str, dict[str, None]] = {}
    while wanted:
        if successors.get(old := wanted.pop()) and old not in table:
            table[old] = successors[old]
            wanted += table[old]
    table |= {old: {new: None} for old, new in ALSO.items()}
    lines = ["\t".join([old, *table[old]]) + "\n" for old in sorted(table)]
    TABLE.write_text("".join(lines), encoding="utf-8", newline="\n")
    print(f"Wrote {len(lines)} names to {TABLE}")


if __name__ == "__main__":
    main(*sys.argv[1:])

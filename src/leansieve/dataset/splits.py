"""Turns clean labelled rows into splits that share no problem."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from leansieve.dataset.labels import label_of, reason_of
from leansieve.recipes import Recipe
from leansieve.records import Row, group_of, read_records
from leansieve.syntax.claims import statement_key
from leansieve.system.errors import LeansieveError
from leansieve.system.progress import tracked
from leansieve.system.storage import digest

SPLITS = ("train", "selection", "calibration", "test", "held_out")
_SPLITS_OF_ROLE = {"validation": ("selection", "calibration")}

_Usable = tuple[str, str, str | None, bool]
"""A row's id, text hash, role and label."""


class _Groups:
    """Union-find. A set is named by its least member, whatever the order of the rows."""

    def __init__(self) -> None:
        self._parent: dict[str, str] = {}

    def find(self, key: str) -> str:
        while (parent := self._parent.setdefault(key, key)) != key:
            self._parent[key] = self._parent[parent]
            key = self._parent[key]
        return key

    def join(self, first: str, second: str) -> None:
        least, other = sorted((self.find(first), self.find(second)))
        self._parent[other] = least


class SplitPlan:
    """Decides from one pass over the rows where each goes, keeping only ids and hashes."""

    def __init__(self, path: Path, recipe: Recipe) -> None:
        self._path, self._recipe = path, recipe
        self.dropped: Counter[str] = Counter()
        self.counts: dict[str, Counter[str]] = {name: Counter() for name in SPLITS}
        self._splits: dict[str, tuple[str, ...]] = {}
        self._groups = _Groups()
        self._assign(self._usable_rows())
        for name in ("train", "selection", "calibration"):
            if len(self.counts[name]) < 2:
                raise LeansieveError(
                    f"the {name} split needs valid and invalid rows, and has "
                    f"{dict(self.counts[name]) or 'none'}; add problems, or raise its share"
                )

    def _usable_rows(self) -> list[_Usable]:
        recipe, rules = self._recipe, self._recipe.dataset
        usable: list[_Usable] = []
        for row in tracked(read_records(self._path), "split"):
            own = f"row {row['id']}"
            self._groups.join(own, f"group {group_of(row)}")
            if row.get("parent") is not None:
                self._groups.join(own, f"row {row['parent']}")
            label = label_of(row, rules.limits_are_failures, rules.statement_errors_are_failures)
            if label is None:
                self.dropped[f"outcome {reason_of(row)}"] += 1
                continue
            # Statement mutants of different problems can meet, and would chain them all together.
            if row.get("parent") is None:
                key = statement_key(row.get("statement") or row["lean"])
                self._groups.join(own, f"statement {key or own}")
            held_out = row.get("family") in recipe.dataset.held_out_families
            text = digest([line for _, line in recipe.encoding.lines(row["lean"])])[:24]
            role = "held_out" if held_out else recipe.source_of(row["id"]).role
            usable.append((str(row["id"]), text, role, label))
        return usable

    def _assign(self, usable: list[_Usable]) -> None:
        roles: dict[str, set[str]] = defaultdict(set)
        labels: dict[str, set[bool]] = defaultdict(set)
        for name, text, role, label in usable:
            labels[text].add(label)
            if role:
                roles[self._group(name)].add(role)
        supplied = {split for own in roles.values() for role in own for split in _splits_of(role)}
        taken: set[str] = set()
        # A copy that the user set aside wins over its twin in the training data.
        for name, text, role, label in sorted(usable, key=lambda row: row[2] in (None, "train")):
            group = self._group(name)
            strongest = max(roles.get(group, ()), key=_rank, default=None)
            if len(labels[text]) > 1:
                self.dropped["same text, other label"] += 1
            elif strongest not in (None, "train", role):
                self.dropped["problem set aside by another source"] += 1
            elif text in taken:
                self.dropped["duplicate"] += 1
            else:
                taken.add(text)
                splits = _splits_of(strongest) if strongest else (self._draw(group, supplied),)
                self._splits[name] = splits
                for split in splits:
                    self.counts[split]["valid" if label else "invalid"] += 1

    def _group(self, name: str) -> str:
        return self._groups.find(f"row {name}")

    def _draw(self, group: str, supplied: set[str]) -> str:
        """By hash, so that a group stays in its split as the data grows."""
        draw = int(digest(self._recipe.seed, group)[:12], 16) / 16**12
        for split in ("test", "selection", "calibration"):
            draw -= getattr(self._recipe.dataset, split)
            if draw < 0:
                return "train" if split in supplied else split
        return "train"

    def rows(self, split: str) -> Iterator[Row]:
        for row in read_records(self._path):
            if split in self._splits.get(str(row["id"]), ()):
                yield row | {"group": self._group(str(row["id"])).removeprefix("group ")}


def _splits_of(role: str) -> tuple[str, ...]:
    return _SPLITS_OF_ROLE.get(role, (role,))


def _rank(role: str) -> int:
    return ("train", "selection", "calibration", "validation", "test", "held_out").index(role)

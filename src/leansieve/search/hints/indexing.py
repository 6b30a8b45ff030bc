"""`index`: gathers accepted proofs for a search to borrow from."""

import re
from pathlib import Path

from leansieve.gen.migration.renames import Renames
from leansieve.gen.retrieval import ProofIndex, Solved, solved_steps, solved_theorem
from leansieve.records import Fields, Row, group_of, read_records
from leansieve.syntax.files.old_spellings import migrate_syntax
from leansieve.system import FileName, LeansieveError, digest, tracked
from leansieve.system.on_disk import KeySet
from leansieve.system.outputs import claimed
from leansieve.system.parallel import mapped
from leansieve.text.header import open_namespaces
from leansieve.text.lexer import applied, code_tokens

# `field_simp` used to leave an inequality's denominators to the next step.
_OBSOLETE = re.compile(r"(field_simp.*\n\s*)((?:rw|apply|refine'?) .*(?:div_l[et]|l[et]_div).*)")


def build_index(source: FileName, out: FileName, *, fields: Fields = None) -> int:
    """Writes the proofs of the `valid` rows to `out`, one for each goal. Returns their number."""
    with claimed([out], [source]):
        rows = (row for row in read_records(source, fields=fields) if row.get("valid"))
        goals = KeySet()
        found = (proof for _, solved in mapped(_solved, tracked(rows, "index")) for proof in solved)
        index = ProofIndex.of(proof for proof in found if goals.add(digest(proof.goal)))
        if not len(index):
            raise LeansieveError(
                f"{source}: no row is `valid` and has a tactic proof; label it first"
            )
        index.save(Path(out))
    return len(index)


def _solved(row: Row) -> list[Solved]:
    source, group = migrate_syntax(row["lean"]), group_of(row)
    # A step without a list of terms is one that the built-in rules find too.
    steps = (solved for solved in solved_steps(source, group) if "[" in solved.steps)
    found = filter(None, [solved_theorem(source, group), *steps])
    namespaces = open_namespaces(source)
    return [solved._replace(steps=_for_today(solved.steps, namespaces)) for solved in found]


def _for_today(steps: str, namespaces: list[str]) -> str:
    renames = Renames(None).changes(list(code_tokens(steps)), namespaces, only_missing=True)
    return _OBSOLETE.sub(r"\1try \2", applied(steps, renames))

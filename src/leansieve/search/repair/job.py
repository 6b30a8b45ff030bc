"""`repair`: mends the attempts on each theorem that has no valid one, and resumes after a kill."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from leansieve.gen.migration.job import Migrator
from leansieve.lean.options import LeanOptions
from leansieve.lean.project import project_pins, usual_header
from leansieve.lean.verdict import RULES
from leansieve.recipes.searching import SearchOptions
from leansieve.records import Fields, Journal, Json, Row, group_of, read_records, write_records
from leansieve.records.row import without
from leansieve.records.schema import theorem_of
from leansieve.records.writing import require_json_lines
from leansieve.search.guidance import Guidance
from leansieve.search.job import ABOUT_OTHER_TEXT, search_identity
from leansieve.search.prover import Workbench
from leansieve.search.repair.mending import Draft, Mended, Mender
from leansieve.search.searcher import Searcher, open_policy
from leansieve.syntax.files.declarations import statement_of
from leansieve.syntax.files.goals import with_sorry
from leansieve.syntax.files.old_spellings import migrate_syntax
from leansieve.system import FileName, digest, tracked
from leansieve.system.on_disk import DiskList
from leansieve.system.outputs import claimed
from leansieve.system.parallel import in_threads
from leansieve.system.storage import side_file


@dataclass
class RepairSummary:
    theorems: int = 0
    own: int = 0
    """Theorems that one of the prover's attempts proves as it is."""
    repaired: int = 0
    """Other theorems, which a repaired attempt proves."""
    subgoals: int = 0
    unstated: int = 0
    """Theorems whose claim does not compile."""


def repair(
    source: FileName,
    out: FileName,
    options: LeanOptions | None = None,
    *,
    search: SearchOptions | None = None,
    subgoals: FileName | None = None,
    fields: Fields = None,
) -> RepairSummary:
    """Writes a row for each attempt to `out`, and the goals that stayed open to `subgoals`."""
    options, search = options or LeanOptions(), search or SearchOptions()
    outputs = [Path(path) for path in (out, subgoals) if path]
    for path in outputs:
        require_json_lines(path)
    with claimed(outputs, [source]):
        given = read_records(source, fields=fields, header=usual_header(options))
        rows, places = DiskList(given), defaultdict(list)
        for place, row in enumerate(rows):
            places[theorem_of(row)].append(place)
        job = digest(
            search_identity(search),
            RULES,
            options.verdict_settings(),
            project_pins(options.project),
        )
        journal = Journal(side_file(Path(out), ".journal"), job)
        keys = {
            name: digest([rows[place] for place in members]) for name, members in places.items()
        }
        done = {entry["key"] for entry in journal}
        pending = [name for name in places if keys[name] not in done]
        groups = ((keys[name], [rows[place] for place in places[name]]) for name in pending)
        with menders(options, search, len(pending)) as workers:
            jobs = [partial(_entry, mender) for mender in workers]
            for entry in tracked(
                in_threads(jobs, groups, threading.Event()), "repair", len(pending)
            ):
                journal.append(entry)
        found = {entry["key"]: entry for entry in journal}
        entries = {name: found[key] for name, key in keys.items()}
        write_records(outputs[0], (_written(row, entries[theorem_of(row)]) for row in rows))
        open_goals = [row for entry in entries.values() for row in entry["subgoals"]]
        if subgoals:
            write_records(Path(subgoals), open_goals)
        journal.remove()
    proved = [bool(entry["changes"]) for entry in entries.values() if entry["lean"]]
    unstated = sum(not entry.get("has_claim", True) for entry in entries.values())
    return RepairSummary(
        len(entries), proved.count(False), proved.count(True), len(open_goals), unstated
    )


@contextmanager
def menders(options: LeanOptions, search: SearchOptions, most: int) -> Iterator[list[Mender]]:
    with ExitStack() as stack:
        policy, guidance = stack.enter_context(open_policy(search)), Guidance(search)
        count, migrator = min(options.worker_count(), most), Migrator(options)
        benches = [stack.enter_context(closing(Workbench(options))) for _ in range(count)]
        yield [
            Mender(bench, Searcher(bench.session, policy, guidance, search), migrator)
            for bench in benches
        ]


def claim_of(lean: str, statement: str | None) -> str:
    """What a repaired attempt is held to: its `statement`, or else what it claimed itself."""
    claim = with_sorry(statement.replace("\r\n", "\n")) if statement else statement_of(lean)
    return migrate_syntax(claim or "")


def _entry(mender: Mender, group: tuple[str, Sequence[Row]]) -> Json:
    key, rows = group
    # Short attempts are the quickest to mend, and one that timed out has no failing step.
    rows = sorted(
        rows,
        key=lambda row: (not row.get("valid"), row.get("outcome") == "timeout", len(row["lean"])),
    )
    texts, first = [row["lean"].replace("\r\n", "\n") for row in rows], rows[0]
    if first.get("valid"):
        mended = Mended(Draft(0, first["lean"]))
    else:
        usable = sum(row.get("outcome") != "timeout" for row in rows)
        claim = claim_of(texts[0], first.get("statement"))
        mended = mender.mend(texts[:usable], claim, texts[usable:])
    draft = mended.draft
    stated: Iterable[Json] = (
        {"id": f"{first['id']}/subgoal-{number}", "statement": text, "group": group_of(first)}
        for number, text in enumerate(mended.subgoals, 1)
    )
    return {
        "key": key,
        "id": draft and rows[draft.attempt]["id"],
        "lean": draft and draft.lean,
        "changes": list(draft.changes) if draft else [],
        "subgoals": list(stated),
        "has_claim": mended.has_claim,
    }


def _written(row: Row, entry: Json) -> Json:
    is_chosen = entry["lean"] is not None and entry["id"] == row["id"]
    changes = entry["changes"] if is_chosen else []
    if changes and row.get("statement"):
        row = row | {"statement": migrate_syntax(row["statement"])}
    return dict(without(row, ABOUT_OTHER_TEXT)) | {
        "problem": row.get("problem", theorem_of(row)),
        "repaired": bool(changes),
        "lean": entry["lean"] if is_chosen else None,
        "changes": changes,
    }

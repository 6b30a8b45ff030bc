"""`summarize`: what labelled runs say about their provers, as JSON, as a page and in brief."""

import os
from collections.abc import Sequence
from pathlib import Path

from leansieve.records import Fields, Json
from leansieve.rl.results import result_rows
from leansieve.rl.totals import Totals
from leansieve.system import FileName, LeansieveError, tracked, write_json, write_text
from leansieve.system.outputs import claimed
from leansieve.system.pages import render_page

IN_WORDS = {
    "valid": "Valid",
    "error": "Lean reports an error",
    "statement": "The claim itself does not compile",
    "syntax": "The text does not parse",
    "unknown_name": "It names a lemma or variable that does not exist",
    "unsolved_goals": "The proof ends with goals left",
    "no_goals": "A step comes after the goal is closed",
    "resource_limit": "It meets Lean's limit on heartbeats or recursion",
    "linarith_failed": "linarith or nlinarith finds no proof",
    "type_mismatch": "A term has the wrong type",
    "missing_instance": "An instance is missing",
    "tactic_failed": "Another tactic fails",
    "other": "Another error",
    "sorry": "It rests on sorry",
    "axiom": "It rests on an axiom that is not allowed",
    "unchecked": "Part of it escapes the kernel or the audit",
    "no_theorem": "The reply holds no proof",
    "wrong_statement": "It proves another statement",
    "timeout": "It runs out of time",
    "memory": "It runs out of memory",
    "crash": "The checker crashed",
    "environment": "Its imports or its statement fail, so it could not be checked",
}


def summarize(
    source: FileName | Sequence[FileName], out: FileName, *, fields: Fields = None
) -> Json:
    """Writes summary.json and summary.html into the folder `out`, and returns the summary.

    Several runs, or several provers in one, are compared on the problems that they share.
    """
    sources = [Path(source)] if isinstance(source, str | os.PathLike) else list(map(Path, source))
    names = [path.name for path in sources]
    names = names if len(set(names)) == len(names) else list(map(str, sources))
    data, page, totals = Path(out) / "summary.json", Path(out) / "summary.html", Totals()
    with claimed([data, page], sources):
        for path, name in zip(sources, names, strict=True):
            before, run = totals.outcomes.total(), name if len(sources) > 1 else None
            for row in tracked(result_rows(path, fields), "summarize"):
                totals.add(row, run)
            if totals.outcomes.total() == before:
                raise LeansieveError(f"{path}: no row has a verdict; run `leansieve label`")
        summary = totals.summary()
        template, title = Path(__file__).with_name("summary.html"), " and ".join(names)
        write_text(page, render_page(template, title=title, summary=summary, words=IN_WORDS))
        write_json(data, summary)
    return summary


def in_brief(summary: Json) -> str:
    def listed(counts: Json) -> str:
        return ", ".join(f"{name} {count}" for name, count in list(counts.items())[:5]) or "none"

    lines = [
        f"{summary['rows']} attempts prove {summary['proved']} of {summary['problems']} problems."
    ]
    whole = {"All together": summary} if len(summary["provers"]) > 1 else {}
    for name, table in (whole | summary["provers"]).items():
        lines.append(f"{name}: {_passes(table)}, on {table['problems']} problems")
        if corrected := table.get("with_corrections"):
            lines.append(f"  with corrections: {_passes(corrected)}")
    for pair in summary["comparisons"]:
        lead = pair["pass_at_k"]["1"]
        lines.append(
            f"{pair['first']} minus {pair['second']}: pass@1 {lead['difference']:+.1%}"
            f"{_interval(lead['interval'])}, on the {pair['problems']} problems that they share"
        )
    lines += [
        f"Failures: {listed(summary['failures'])}",
        f"Unknown names: {listed(summary['unknown_names'])}",
    ]
    if summary["audited"] or summary["passed_without_audit"]:
        lines.append(f"Only the audit caught: {listed(summary['passed_without_audit'])}")
    if (time := summary["lean_seconds"])["total"]:
        wasted = f"{time['on_unproved_problems']:.1f}"
        lines.append(f"Lean time: {time['total']:.1f} s, {wasted} s of it on unproved problems")
    return "\n".join(lines)


def _passes(table: Json) -> str:
    ks = list(table["pass_at_k"])
    return ", ".join(
        f"pass@{k} {table['pass_at_k'][k]:.1%}{_interval(table['intervals'].get(k))}"
        for k in dict.fromkeys([ks[0], ks[-1]])
    )


def _interval(bounds: list[float] | None) -> str:
    return f" ({bounds[0]:.1%} to {bounds[1]:.1%})" if bounds else ""

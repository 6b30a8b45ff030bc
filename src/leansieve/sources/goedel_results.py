"""Reads the verdict files of Goedel-Prover V1 and V2 as labelled records."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from leansieve.records import Json, read_raw
from leansieve.records.columns import holds_no_proof
from leansieve.records.schema import GOEDEL_SUFFIX
from leansieve.syntax.files.declarations import theorems
from leansieve.system import LeansieveError
from leansieve.text.header import with_header


def goedel_results(path: Path, dropped: Counter[str]) -> Iterator[tuple[str, Json]]:
    for number, (place, row) in enumerate(read_raw(path)):
        if missing := [name for name in ("name", "code", "compilation_result") if name not in row]:
            raise LeansieveError(
                f"{place}: a Goedel result needs {', '.join(missing)}, but the row has "
                f"{', '.join(row)}; give code_compilation.json or code_compilation_repl.json"
            )
        code, result = row["code"], row["compilation_result"]
        if not isinstance(code, str) or not code.strip() or holds_no_proof(code):
            dropped["no proof in the reply"] += 1
        elif not isinstance(result, dict) or (_has_no_verdict(result) and not _timed_out(result)):
            dropped["checker failure"] += 1
        elif (verdict := _verdict(code, result)) is None:
            dropped["no reason for the verdict"] += 1
        else:
            # V2 stores the code without its header, and counts lines in what it stores.
            lean = with_header(code)
            if verdict.get("error_line"):
                verdict["error_line"] += lean.count("\n") - code.count("\n")
            yield place, {
                "id": f"{row['name']}#{number}",
                "lean": lean,
                "problem": GOEDEL_SUFFIX.sub("", str(row["name"])),
                **verdict,
                "seconds": row.get("verify_time") or result.get("verify_time"),
                "backend": "goedel",
                "checks": ["errors", "sorry_warnings"],
            }  # fmt: skip


def goedel_fields(row: Json) -> Json:
    """The verdict, the sample and the round of a row of those files. No row is dropped."""
    result, code = row["compilation_result"], row.get("lean") or ""
    if not code:
        verdict = {"valid": False, "outcome": "no_theorem"}
    elif not isinstance(result, dict) or (_has_no_verdict(result) and not _timed_out(result)):
        verdict = {"valid": None, "outcome": "crash"}
    else:
        verdict = _verdict(code, result) or {"valid": False, "outcome": "error"}
    name, seconds = str(row.get("name")), isinstance(result, dict) and result.get("verify_time")
    sample = {"sample": int(found[1])} if (found := re.search(r"_g(\d+)", name)) else {}
    timed = {"seconds": row.get("verify_time") or seconds or None}
    return verdict | sample | timed | {"round": len(re.findall(r"_corr\d+", name))}


def _has_no_verdict(result: Json) -> bool:
    return bool(result.get("system_errors")) or "complete" not in result


def _timed_out(result: Json) -> bool:
    """V1 stores Python's traceback, V2 a line of its own, and Kimina's server a message."""
    said = f"{result.get('system_errors')} {result.get('system_messages')}"
    return bool(re.search(r"TimeoutExpired|^TIMEOUT|timed out", said))


def _verdict(code: str, result: Json) -> Json | None:
    """`complete`, not `pass`, which tolerates `sorry`."""
    if _has_no_verdict(result):
        return {"valid": None, "outcome": "timeout"}
    if result["complete"]:
        outcome = "valid" if theorems(code) else "no_theorem"
        return {"valid": outcome == "valid", "outcome": outcome}
    if errors := result.get("errors"):
        first = min(errors, key=lambda error: (error.get("pos") or {}).get("line", 0))
        line = (first.get("pos") or {}).get("line")
        return {"valid": False, "outcome": "error", "error": first.get("data"), "error_line": line}
    warnings = " ".join(str(warning.get("data")) for warning in result.get("warnings") or [])
    if result.get("sorries") or "sorry" in warnings:
        return {"valid": False, "outcome": "sorry"}
    return {"valid": False, "outcome": "error", "error": warnings} if warnings else None

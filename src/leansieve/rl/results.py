"""Reads the verdicts of a run, whichever command or program wrote them."""

import re
from collections.abc import Iterator
from typing import cast

from leansieve.dataset.labels import outcome_of
from leansieve.records import Fields, Json, Row, read_records
from leansieve.sources.goedel_results import goedel_fields
from leansieve.system import FileName


def result_rows(source: FileName, fields: Fields) -> Iterator[Row]:
    for row in read_records(source, required=(), fields=fields):
        given, lean = cast(Json, row), row.get("lean") or ""
        found: Json = {}
        if outcome_of(row) is None and "compilation_result" in given:
            found = goedel_fields(given)
        elif outcome_of(row) is None and ("proved" in given or "repaired" in given):
            # `prove` and `repair` write a file only once it has passed the strict check.
            found = {"valid": bool(lean), "outcome": "valid" if lean else "no_theorem"}
        # A table may give the round as a text, or as a float.
        is_correction = re.fullmatch(r"[1-9]\d*(\.0)?", str(given.get("round")))
        rounds = {"round": int(float(is_correction[0])) if is_correction else 0}
        yield cast(Row, given | rounds | found | {"lean": lean})

"""Measures a shipped folder on a user's labelled rows."""

from pathlib import Path

from leansieve.dataset.labels import label_of
from leansieve.evaluation.baselines import BASELINES_FILE, Baselines
from leansieve.evaluation.page import write_report
from leansieve.evaluation.report import Report, build_report
from leansieve.evaluation.scored import Scored
from leansieve.model.config import Precision
from leansieve.records import Fields, Row, read_records
from leansieve.scoring.rows import load_scorer
from leansieve.system import FileName, LeansieveError, note
from leansieve.system.on_disk import DiskList
from leansieve.system.outputs import claimed


def labelled_rows(source: FileName, fields: Fields = None) -> DiskList[Row]:
    rows = DiskList(read_records(source, fields=fields))
    if all(label_of(row) is None for row in rows):
        raise LeansieveError(f"{source}: no row has a verdict in `valid`; run `leansieve label`")
    return rows


def evaluate(
    source: FileName,
    model: FileName,
    out: FileName,
    *,
    precision: Precision | None = None,
    fields: Fields = None,
) -> Report:
    """Writes report.json and report.html into the folder `out`, and returns the report."""
    rows = labelled_rows(source, fields)
    with claimed([Path(out) / "report.json", Path(out) / "report.html"], [source]):
        scorer = load_scorer(model, precision)
        baselines = Baselines.load(Path(model) / BASELINES_FILE)
        report = build_report(Scored.of(scorer, rows), scorer.config.calibration, baselines)
        for warning in report["warnings"]:
            note(f"Warning: {warning}.")
        write_report(report, f"{scorer.config.name} on {Path(source).name}", Path(out))
    return report

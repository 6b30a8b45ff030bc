"""Writes report.json and its self-contained page."""

import base64
from pathlib import Path

from leansieve.evaluation.intervals import FEWEST_PROBLEMS
from leansieve.evaluation.plots import auroc_plot, calibration_plot, lean_time_plot, svg
from leansieve.evaluation.report import Report, headline, scorer_names, shown
from leansieve.system import write_json, write_text
from leansieve.system.pages import render_page


def write_report(report: Report, title: str, folder: Path) -> None:
    figures = {
        "AUROC of the model and the baselines": auroc_plot(headline(report)),
        "Predicted probability against the share that is valid": calibration_plot(report),
    }
    if report["lean_time"]:
        figures["Theorems confirmed against Lean time"] = lean_time_plot(report["lean_time"])
    page = render_page(
        Path(__file__).with_name("report.html"),
        title=title,
        report=report,
        shown=shown,
        names=scorer_names(headline(report)),
        fewest=FEWEST_PROBLEMS,
        plots={alt: base64.b64encode(svg(figure)).decode() for alt, figure in figures.items()},
    )
    write_text(folder / "report.html", page)
    write_json(folder / "report.json", report)

"""Writes report.json and its self-contained page."""

import base64
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from leansieve.evaluation.plots import auroc_plot, calibration_plot, lean_time_plot, svg
from leansieve.evaluation.report import Report, headline, shown
from leansieve.storage import write_json, write_text


def write_report(report: Report, title: str, folder: Path) -> None:
    figures = {
        "AUROC of the model and the baselines": auroc_plot(headline(report)),
        "Predicted probability against the share that is valid": calibration_plot(report),
    }
    if report["lean_time"]:
        figures["Theorems confirmed against Lean time"] = lean_time_plot(report["lean_time"])
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template("report.html").render(
        title=title,
        report=report,
        shown=shown,
        plots={alt: base64.b64encode(svg(figure)).decode() for alt, figure in figures.items()},
    )
    # JSON allows an id with a lone surrogate, which UTF-8 does not.
    write_text(folder / "report.html", page.encode("utf-8", "replace").decode("utf-8"))
    write_json(folder / "report.json", report)

"""The report's plots, as SVG."""

import io
from typing import Any

from matplotlib.figure import Figure

from leansieve.evaluation.report import Report, headline, scorer_names

COLOURS = {
    "model": "#0b6bcb",
    "model_alone": "#8250df",
    "shorter": "#8a8a8a",
    "tfidf": "#d9822b",
    "sieve alone": "#2e9e5b",
    "shortest first": "#8a8a8a",
    "at random": "#c9c9c9",
    "perfect knowledge": "black",
}


def svg(figure: Figure) -> bytes:
    output = io.BytesIO()
    figure.savefig(output, format="svg", metadata={"Date": None, "Creator": None, "Type": None})
    return output.getvalue()


def new_plot(title: str, across: str, up: str) -> tuple[Figure, Any]:
    figure = Figure(figsize=(5.6, 3.9), layout="constrained")
    axes = figure.subplots()
    axes.set(title=title, xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure, axes


def calibration_plot(report: Report) -> Figure:
    figure, axes = new_plot("Calibration, ten equal-count bins", "Predicted", "Share that is valid")
    axes.plot([0, 1], [0, 1], color="black", linewidth=0.6)
    for name, bins in report["calibration"].items():
        predicted, observed, _ = zip(*bins, strict=True)
        label = scorer_names(headline(report))[name]
        axes.plot(predicted, observed, marker="o", markersize=4, label=label, color=COLOURS[name])
    axes.legend(frameon=False)
    return figure


def auroc_plot(figures: Report) -> Figure:
    title = f"AUROC and 95% interval, {figures['subset'].replace('_', ' ')}"
    figure, axes = new_plot(title, "", "AUROC")
    names = scorer_names(figures)
    for offset, (name, scorer) in enumerate(figures["scorers"].items()):
        for place, key in enumerate(("auroc", "auroc_within")):
            if (value := scorer[key]["value"]) is not None:
                x = place + 0.15 * (offset - (len(figures["scorers"]) - 1) / 2)
                ends = [scorer[key].get("low", value), scorer[key].get("high", value)]
                axes.plot([x, x], ends, color=COLOURS[name])
                axes.plot(x, value, "o", color=COLOURS[name], label=None if place else names[name])
    axes.axhline(0.5, color="black", linewidth=0.6)
    axes.set(xticks=[0, 1], xticklabels=["pooled", "within a problem"], xlim=(-0.5, 1.5))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False)
    return figure


def lean_time_plot(lean_time: Report) -> Figure:
    figure, axes = new_plot(
        "Theorems confirmed against Lean time",
        "% of the time to check everything",
        f"Theorems, of {lean_time['provable']} provable",
    )
    for name, order in lean_time["orders"].items():
        colour = COLOURS[name.removeprefix("sieve with ")]
        shares, confirmed = zip(*order["curve"], strict=True)
        percent = [100 * share for share in shares]
        axes.step(percent, confirmed, where="post", label=name, color=colour, linewidth=1.3)
    axes.set(xscale="log", xlim=(0.05, 100))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(frameon=False, fontsize=8)
    return figure

"""Everything in report.json."""

from collections import Counter
from typing import Any

import numpy as np

from leansieve.evaluation.answer import BASELINE_NAMES, answer
from leansieve.evaluation.baselines import Baselines
from leansieve.evaluation.calibration import chances_of
from leansieve.evaluation.failing_lines import line_accuracy
from leansieve.evaluation.intervals import RESAMPLES, Scores, compare
from leansieve.evaluation.lean_time import lean_time
from leansieve.evaluation.metrics import Flags, Floats, calibration_bins
from leansieve.evaluation.scored import Scored
from leansieve.model.config import Calibration
from leansieve.records import Row
from leansieve.syntax.files.clauses import statement_key
from leansieve.syntax.files.declarations import mentions_sorry
from leansieve.system.on_disk import DiskList
from leansieve.text.header import bare_code

SPLIT_TITLES = {"test": "Unseen problems", "held_out": "Held-out families"}
Report = dict[str, Any]

REPORT_FORMAT = 1
_MAX_SLICES = 12
_MISTAKES = 8
_COLUMNS = {
    "macro_f1": "Macro F1, half valid",
    "auroc": "AUROC pooled",
    "auroc_within": "AUROC within a problem",
    "calibration_error": "Calibration error",
}


def build_report(scored: Scored, calibration: Calibration, baselines: Baselines) -> Report:
    rows, labels = scored.rows, scored.labels
    keys = [statement_key(text) for text in scored.texts]
    problems = np.array(scored.problems)
    # Older folders hold no calibration of the model alone, so its own probability stands.
    calibrations = {"model": calibration, "model_alone": Calibration(), **baselines.calibrations}
    scores = {"model": scored.log_odds} | scored.without_heuristic | baselines.scores(scored.texts)
    scorers = {
        name: Scores(odds, chances_of(odds, calibrations[name]), calibrations[name].threshold)
        for name, odds in scores.items()
    }

    def figures(kept: Flags, resamples: int) -> Report:
        of_kept = {name: scores.only(kept) for name, scores in scorers.items()}
        return compare(labels[kept], problems[kept].tolist(), of_kept, resamples)

    subsets = _subsets(rows)
    overlap = sum(key in baselines.trained_on for key in keys)
    report: Report = {
        "format": REPORT_FORMAT,
        "rows": len(rows),
        "skipped": dict(scored.skipped),
        "threshold": calibration.threshold,
        "training_overlap_rows": overlap,
        "warnings": _warnings(overlap, len(rows)),
        "subsets": {name: figures(kept, RESAMPLES) for name, kept in subsets.items() if kept.any()},
        "slices": {
            kind: {
                name: {
                    subset: figures(kept, 0)
                    for subset in ("all", "without_sorry")
                    if (kept := (names == name) & subsets[subset]).any()
                }
                for name, _ in sorted(Counter(names.tolist()).most_common(_MAX_SLICES))
            }
            for kind, names in _slices(rows).items()
        },
        "calibration": {
            name: calibration_bins(labels, scores.chances) for name, scores in scorers.items()
        },
        "error_line": line_accuracy(scored),
        "lean_time": lean_time(rows, {name: scorers[name].chances for name in ("model", "tfidf")}),
        "mistakes": _mistakes(rows, labels, scorers["model"].chances, calibration.threshold),
    }
    return {
        "answer": answer(headline(report), report["lean_time"], scored.seconds / len(rows))
    } | report


def _warnings(overlap: int, rows: int) -> list[str]:
    message = f"{overlap} of {rows} rows overlap the training problems, which flatters the model"
    return [message] if overlap else []


def _subsets(rows: DiskList[Row]) -> dict[str, Flags]:
    """A `sorry` or a syntax error is too easy to spot to say much about a model."""
    honest = np.array([not mentions_sorry(row["lean"]) for row in rows])
    subsets = {"all": np.ones(len(rows), dtype=bool), "without_sorry": honest}
    if any(row.get("parses") is not None for row in rows):
        subsets["parsed_without_sorry"] = honest & [row.get("parses") is not False for row in rows]
    return subsets


def _slices(rows: DiskList[Row]) -> dict[str, Any]:
    lengths = np.array([len(bare_code(row["lean"])) for row in rows])
    edges = [0, *np.unique(np.percentile(lengths, [25, 50, 75]).astype(int)), lengths.max() + 1]
    quarters = np.searchsorted(edges, lengths, side="right")
    return {
        "prover": np.array([str(row.get("prover") or "unknown") for row in rows]),
        "source": np.array([str(row.get("source") or "unknown") for row in rows]),
        "length": np.array([f"{q}: {edges[q - 1]} to {edges[q] - 1} characters" for q in quarters]),
        "origin": np.array(["real" if row.get("parent") is None else "mutant" for row in rows]),
    }


def _mistakes(rows: DiskList[Row], labels: Flags, chances: Floats, threshold: float) -> Report:
    def worst(wrong: Flags, order: Any) -> list[Row]:
        return [
            {
                "id": rows[index]["id"],
                "p_valid": float(chances[index]),
                "error": rows[index].get("error"),
                "lean": rows[index]["lean"][:6000],
            }
            for index in order[wrong[order]][:_MISTAKES]
        ]

    order = np.argsort(chances, kind="stable")
    return {
        "false_accepts": worst(~labels & (chances >= threshold), order[::-1]),
        "false_rejects": worst(labels & (chances < threshold), order),
    }


def headline(report: Report) -> Report:
    """The figures of the hardest subset, and its name."""
    name = list(report["subsets"])[-1]
    return {"subset": name, **report["subsets"][name]}


def shown(figure: Report) -> str:
    if figure["value"] is None:
        return "n/a"
    interval = f" ({figure['low']:.3f} to {figure['high']:.3f})" if "low" in figure else ""
    return f"{figure['value']:.3f}{interval}"


def scorer_names(figures: Report) -> dict[str, str]:
    is_blend = "model_alone" in figures["scorers"]
    return {
        "model": "Blend" if is_blend else "Model",
        "model_alone": "Model alone",
        **BASELINE_NAMES,
    }


def summary_table(title: str, figures: Report) -> str:
    """A `headline` as Markdown, which reads well in a terminal too."""
    # The card of an older folder lacks the newer figures.
    columns = {key: name for key, name in _COLUMNS.items() if key in figures["scorers"]["model"]}
    names = scorer_names(figures)
    rows = [["Scorer", *columns.values()], ["-" * 17, *["-" * 22] * len(columns)]]
    for name, scorer in figures["scorers"].items():
        rows.append([names[name], *(shown(scorer[key]) for key in columns)])
    table = (
        f"| {name:17} | {' | '.join(f'{cell:22}' for cell in cells)} |\n" for name, *cells in rows
    )
    return (
        f"{title}: {figures['rows']} rows ({figures['subset'].replace('_', ' ')}), "
        f"{figures['problems']} problems, "
        f"{figures['problems_with_both_verdicts']} with both verdicts\n\n{''.join(table)}"
    )

"""Says in plain sentences whether a model is worth using on the rows of a report."""

from typing import Any

from leansieve.evaluation.intervals import FEWEST_PROBLEMS

Figures = dict[str, Any]

BASELINE_NAMES = {"shorter": "shorter is better", "tfidf": "TF-IDF"}
_RANKINGS = {"auroc": "Over all attempts", "auroc_within": "Among one theorem's attempts"}
_WORTHWHILE = 0.1
"""A saving must be this share of the sieve's time. One lucky proof can move a replay by less."""


def answer(figures: Figures, lean_time: Figures | None, scoring_seconds: float = 0.0) -> Figures:
    """`worth_using` is None where these rows cannot tell. `scoring_seconds` is for one row."""
    judged = [_ranking(figures, key) for key in _RANKINGS]
    signs = {sign for sign, _ in judged}
    ranks_better = (
        True
        if 1 in signs and -1 not in signs
        else False
        if 1 not in signs and -1 in signs
        else None
    )
    saves, saving = _saving(lean_time, scoring_seconds)
    if saves is False:
        worth, verdict = False, "No: on these rows the model saves too little Lean time to matter."
    elif ranks_better is False:
        worth, verdict = (
            False,
            "No: on these rows a simpler rule ranks attempts better than the model.",
        )
    elif ranks_better and (saves or lean_time is None):
        worth, verdict = (
            True,
            "Yes: on these rows the model ranks attempts better than simpler rules",
        )
        verdict += ", and saves more time than scoring takes." if saves else "."
    else:
        worth, verdict = None, "These rows cannot tell whether the model is worth using."
    return {
        "worth_using": worth,
        "verdict": verdict,
        "reasons": [*_macro_f1(figures), saving, *(text for _, text in judged)],
    }


def _macro_f1(figures: Figures) -> list[str]:
    found = {name: scorer["macro_f1"]["value"] for name, scorer in figures["scorers"].items()}
    if found["model"] is None:
        return []
    names = {"model_alone": "its fine-tuned model alone", **BASELINE_NAMES}
    rivals = ", ".join(
        f"{found[key]:.2f} for {name}" for key, name in names.items() if key in found
    )
    return [
        f"On attempts that are half valid within every theorem, its macro F1 is "
        f"{found['model']:.2f}, against {rivals}."
    ]


def _ranking(figures: Figures, key: str) -> tuple[int, str]:
    """Against the better baseline: 1 for a clear lead, -1 for a clear loss, and else 0."""
    ours = figures["scorers"]["model"][key]["value"]
    if ours is None:
        return 0, f"{_RANKINGS[key]} nothing can be ranked, for lack of both verdicts."
    rival = min(BASELINE_NAMES, key=lambda name: figures["model_minus"][name][key]["value"])
    lead, theirs = figures["model_minus"][rival][key], figures["scorers"][rival][key]["value"]
    sign = (lead.get("low", 0) > 0) - (lead.get("high", 0) < 0)
    remark = ("The difference is inside the noise.", "That is a clear lead.", "It clearly loses.")[
        sign
    ]
    return sign, (
        f"{_RANKINGS[key]} its AUROC is {ours:.2f}, against {theirs:.2f} for {BASELINE_NAMES[rival]}. "
        + (remark if "low" in lead else "There are too few problems to trust the difference.")
    )


def _saving(lean_time: Figures | None, scoring_seconds: float) -> tuple[bool | None, str]:
    if lean_time is None:
        return None, "How much Lean time it saves is unknown: no valid row has its `seconds`."
    alone, helped, simpler = (
        lean_time["orders"][name]["time_to_confirm"]["95"] * lean_time["everything_seconds"]
        for name in ("sieve alone", "sieve with model", "sieve with tfidf")
    )
    scoring, least = scoring_seconds * lean_time["rows"], _WORTHWHILE * alone
    text = (
        f"To confirm 95% of the {lean_time['provable']} provable theorems, the sieve needs "
        f"{helped:.1f} s of Lean with the model, {simpler:.1f} s with TF-IDF and {alone:.1f} s with "
        f"neither. Scoring the rows with the model took {scoring:.1f} s here."
    )
    if lean_time["provable"] < FEWEST_PROBLEMS:
        return None, f"{text} That is too few theorems to tell."
    if scoring >= alone:
        return False, f"{text} That is more than it could ever save."
    # The same, on random draws of four fifths of the theorems.
    gains = [alone - helped, *(alone * saving for saving in lean_time["savings_on_draws"])]
    paying = [gain - scoring > least for gain in gains]
    if not any(paying):
        return False, f"{text} After that, it saves less than a tenth."
    if not paying[0] or min(gains) <= scoring:
        lost = sum(gain <= scoring for gain in gains[1:])
        return None, (
            f"{text} The saving is inside the noise: it is gone in {lost} of {len(gains) - 1} "
            "random draws of four fifths of the theorems."
        )
    if simpler - helped - scoring <= least:
        return False, f"{text} TF-IDF, which costs next to nothing, saves about as much."
    return True, text

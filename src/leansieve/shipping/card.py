"""A shipped folder's model card: README.md for people, model_card.json for `/info`."""

from pathlib import Path
from typing import Any

from leansieve.evaluation.report import SPLIT_TITLES, summary_table
from leansieve.model.config import InferenceConfig
from leansieve.system import write_json, write_text

INFO_FILE = "model_card.json"

_CARD = """\
# leansieve model: {name}

Predicts whether Lean 4 will accept a file, without running Lean. A prediction is never a proof.

{description} {scoring}

## Serve it

```bash
pip install -r requirements.txt
bash serve.sh    # or: python server.py; both read HOST and PORT
curl localhost:8000/predict -H 'content-type: application/json' \\
  -d '{{"lean": "theorem t (n : Nat) : n + 0 = n := rfl"}}'
```

## What it is

LoRA on `{base}`, merged. It keeps that model's licence. It was trained on {rows} rows, labelled by
{toolchains}; `data_manifest.json` has their sources, and `architecture.json` the layers and heads.
{evidence}

It reads at most {max_tokens} tokens, and drops the middle of longer files. `valid` is
`p_valid >= {threshold:.3f}`. Probabilities and threshold do not carry over to another prover:
`leansieve calibrate` refits them.

## Measured on these weights

{figures}"""
_EVIDENCE = "`evidence/` holds the recipe, the training source and the logs.\n"
_ADAPTED = """\
The model was since adapted to {rows} rows of `{file}`, so any figures above are from before.
On those rows, with each problem left out of its own fit, AUROC went from {auroc[0]:.3f} to {auroc[1]:.3f}.
"""


def write_card(folder: Path, config: InferenceConfig, info: dict[str, Any]) -> None:
    tables = [summary_table(SPLIT_TITLES[split], table) for split, table in info["figures"].items()]
    if adapted := info.get("adapted_to"):
        tables.append(_ADAPTED.format(**adapted))
    elif refit := info.get("recalibrated_on"):
        tables.append(
            f"Probabilities and threshold were since refitted on {refit['rows']} rows of "
            f"`{refit['file']}`. AUROC holds; the calibration errors above are from before.\n"
        )
    card = _CARD.format(
        name=config.name,
        description=info["description"],
        base=info["base_model"],
        rows=info["training_rows"],
        toolchains=", ".join(info["toolchains"]) or "their sources' own Lean runs",
        max_tokens=config.encoding.max_tokens,
        evidence=_EVIDENCE if (folder / "evidence").is_dir() else "",
        scoring=config.described(),
        threshold=config.calibration.threshold,
        figures="\n".join(tables) or "The recipe set no test rows aside.\n",
    )
    write_text(folder / "README.md", card)
    write_json(folder / INFO_FILE, info | {"threshold": config.calibration.threshold})

"""The public corpora that we can read. DATA_MANIFEST.md repeats this, and a test compares them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Corpus:
    repository: str
    revision: str | None
    licence: str
    role: str
    columns: tuple[str, ...]
    files: str | None = None
    """Which of the repository's files hold the rows, where its default is not right."""
    rows: int | None = None


CORPORA = {
    # `load_dataset` would give this one's Parquet file, which has a row for each tactic step.
    "lean-workbook": Corpus(
        "internlm/Lean-Workbook",
        "2e066e310b2c6d2c27616927ae131f82901c8f1c",
        "Apache-2.0",
        "statements and proofs",
        ("formal_statement", "natural_language_statement", "proof"),
        "lean_workbook.json",
        140_214,
    ),
    "goedel-pset": Corpus(
        "Goedel-LM/Goedel-Pset-v1",
        "79fc4fbe87b4c694a941bc63ad92dc38d39d41db",
        "MIT",
        "statements",
        ("problem_id", "formal_statement"),
        "data/*.parquet",
        1_732_594,
    ),
    "lean-workbook-proofs": Corpus(
        "Goedel-LM/Lean-workbook-proofs",
        None,
        "MIT",
        "statements and proofs",
        ("problem_id", "full_proof"),
        "data/*.parquet",
        29_750,
    ),
    "deepseek-v2-generation": Corpus(
        "Cartinoe5930/DeepSeek-Prover-V2-generation",
        None,
        "unconfirmed",
        "attempts",
        ("header", "DeepSeek-Prover-V2-7B"),
    ),
    "numina": Corpus(
        "AI-MO/NuminaMath-LEAN",
        None,
        "Apache-2.0",
        "statements and proofs",
        ("uuid", "formal_statement", "formal_proof", "formal_ground_truth", "ground_truth_type"),
        "data/*.parquet",
        104_155,
    ),
    "minif2f": Corpus(
        "Tonic/MiniF2F", None, "unconfirmed", "decontamination", ("formal_statement",)
    ),
    "minif2f-corrected": Corpus(
        "AI-MO/minif2f_test",
        "5def318348521dfc34875045a9ecddf729a2b49f",
        "unconfirmed",
        "decontamination",
        ("formal_statement",),
    ),
}
MINIF2F_KINDS = ("minif2f", "minif2f-corrected")

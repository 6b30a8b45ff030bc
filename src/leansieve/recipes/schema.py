"""The settings of a recipe. docs/recipes.md explains each."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, model_validator

from leansieve.lean.options import PinnedLean
from leansieve.model.config import EncodingConfig, Precision
from leansieve.recipes.searching import SearchSettings

RECIPE_FORMAT = 1

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]*$")]
Share = Annotated[float, Field(ge=0, le=1)]
Role = Literal["train", "selection", "calibration", "validation", "test", "reference"]
SourceKind = Literal[
    "builtin", "builtin-benchmark", "records", "search", "goedel-results", "lean-workbook",
    "goedel-pset", "lean-workbook-proofs", "deepseek-v2-generation", "numina", "minif2f",
    "minif2f-corrected",
]  # fmt: skip
_REFERENCE = "+reference"
_PUBLISHED_AS_CORRECT = ("lean-workbook", "lean-workbook-proofs", "numina")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Base(Section):
    model: str = "HuggingFaceTB/SmolLM2-135M"
    revision: str | None = None
    layers: int | None = Field(None, ge=1)


class Source(Section):
    kind: SourceKind
    path: Path | None = None
    revision: str | None = None
    enabled: bool = True
    limit: int | None = Field(None, ge=1)
    weight: float = Field(1.0, gt=0)
    role: Role | None = None
    migrate_syntax: bool = False
    relabel: bool = False
    mutate: bool | None = None
    instances: int = Field(4, ge=1)
    gives: Literal["attempts", "goals"] | None = None
    sample: int | None = Field(None, ge=1)
    reference: int | None = Field(None, ge=1)
    migrate: bool | None = None
    fields: dict[str, str] = {}

    @property
    def is_migrated(self) -> bool:
        """Whether its proofs were published as correct, for some earlier Lean."""
        return self.kind in _PUBLISHED_AS_CORRECT if self.migrate is None else self.migrate

    @model_validator(mode="after")
    def _local_kinds_have_a_path(self) -> Self:
        if self.enabled and self.kind in ("records", "goedel-results") and self.path is None:
            raise ValueError(f"a {self.kind} source needs a `path`")
        if self.gives and self.kind != "search":
            raise ValueError("only a search source has `gives`")
        return self


class Battery(Section):
    tactics: tuple[str, ...] = ()
    per_statement: int = Field(0, ge=0)


class Prover(Section):
    models: tuple[str, ...] = Field(min_length=1)
    url: str | None = None
    start: tuple[str, ...] = ()
    revision: str | None = None
    key_variable: str | None = None
    enabled: bool = True
    prompt: Literal["completion", "chat", "kimina"] = "chat"
    template: str | None = Field(None, pattern=r"\{code\}")
    template_file: Path | None = None
    samples: int = Field(4, ge=1)
    samples_per_request: int = Field(1, ge=1)
    statements: int | None = Field(None, ge=1)
    concurrency: int = Field(8, ge=1)
    temperature: float = Field(1.0, ge=0)
    top_p: float = Field(0.95, gt=0, le=1)
    max_tokens: int = Field(2048, ge=1)
    requests_per_day: int | None = Field(None, ge=1)
    timeout: float = Field(3600, gt=0)

    @model_validator(mode="after")
    def _local_model_stands_alone(self) -> Self:
        if not self.url and (len(self.models) > 1 or self.start):
            raise ValueError("several `models`, and `start`, need a `url`")
        if self.template and self.template_file:
            raise ValueError("give `template` or `template_file`, not both")
        return self


class Screening(Section):
    seconds: float | None = Field(None, gt=0)


class Mutants(Section):
    per_proof: int = Field(0, ge=0)
    harmless_share: Share = 0.3
    of_samples: bool = False
    borrowed: int = Field(0, ge=0)
    fragments: Share = 0.0

    @property
    def are_wanted(self) -> bool:
        return bool(self.per_proof or self.borrowed or self.fragments)


class Decontam(Section):
    against: dict[Name, Source] = {}
    threshold: float = Field(0.55, gt=0, le=1)
    require_minif2f: bool = False


class Dataset(Section):
    selection: Share = 0.08
    calibration: Share = 0.08
    test: Share = 0.12
    held_out_families: tuple[str, ...] = ()
    limits_are_failures: bool = True
    statement_errors_are_failures: bool = True

    @model_validator(mode="after")
    def _leaves_rows_to_train_on(self) -> Self:
        if self.selection + self.calibration + self.test >= 1:
            raise ValueError("selection, calibration and test leave nothing to train on")
        return self


class Member(Section):
    head: Literal["classification", "yes_no"] = "classification"
    classes: Literal["binary", "outcomes"] = "binary"
    weight: float = Field(1.0, gt=0)
    line_head: bool = False
    line_share: Share = 0.5

    @model_validator(mode="after")
    def _yes_no_is_binary(self) -> Self:
        if self.head == "yes_no" and self.classes != "binary":
            raise ValueError("a yes_no head has two classes")
        return self


class LexiconSettings(Section):
    share: Share = 0.0
    length_weight: float = Field(0.0, ge=0)
    library_names: bool = False
    simulation: bool = False

    @property
    def simulates(self) -> bool:
        """A recipe that extends ours turns `library_names` off to do without a local Lean."""
        return self.simulation and self.library_names


class Training(Section):
    epochs: float = Field(1.0, gt=0)
    steps: int | None = Field(None, ge=1)
    max_minutes: float | None = Field(None, gt=0)
    learning_rate: float = Field(2e-4, gt=0)
    optimizer: Literal["adamw", "muon"] = "adamw"
    warmup: Share = 0.05
    lora_rank: int = Field(16, ge=1)
    lora_alpha: float = Field(32, gt=0)
    lora_targets: tuple[str, ...] = ()
    pack_tokens: int = Field(1024, ge=32)
    packs_per_step: int = Field(1, ge=1)
    attempts_together: int = Field(16, ge=1)
    balance: Literal["none", "overall", "per_source", "per_problem"] = "overall"
    thin_majority: float | None = Field(None, gt=0)
    line_loss: float = Field(1.0, ge=0)
    pair_loss: float = Field(0.0, ge=0)
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    gradient_checkpointing: bool = False
    packed_attention: bool = True
    fused_lora: bool = True
    save_steps: int = Field(50, ge=1)
    selections: int = Field(4, ge=1)
    report_to: tuple[str, ...] = ()


class Ship(Section):
    threshold: Share | Literal["macro_f1"] | None = None
    weights: Literal["fp32", "bf16"] = "fp32"
    precision: Precision = "auto"


def _needs_an_entry(entries: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
    if not any(getattr(entry, "enabled", True) for entry in entries.values()):
        raise ValueError(f"needs at least one [{info.field_name}.NAME] table")
    return entries


class Recipe(Section):
    format: int = RECIPE_FORMAT
    name: Name
    description: str = ""
    seed: int = Field(0, ge=0, lt=2**31)
    base: Base = Base()
    sources: Annotated[dict[Name, Source], AfterValidator(_needs_an_entry)]
    battery: Battery = Battery()
    screening: Screening = Screening()
    provers: dict[Name, Prover] = {}
    mutants: Mutants = Mutants()
    search: SearchSettings = SearchSettings()
    lean: PinnedLean = PinnedLean()
    decontam: Decontam = Decontam()
    dataset: Dataset = Dataset()
    encoding: EncodingConfig = EncodingConfig()
    members: Annotated[dict[Name, Member], AfterValidator(_needs_an_entry)] = {"main": Member()}
    lexicon: LexiconSettings = LexiconSettings()
    training: Training = Training()
    ship: Ship = Ship()

    @model_validator(mode="after")
    def _has_proofs_to_borrow(self) -> Self:
        if self.mutants.borrowed and not self.has_reference:
            raise ValueError("mutants.borrowed needs a source with `reference`, or with that role")
        return self

    @property
    def has_reference(self) -> bool:
        return any(source.role == "reference" for source in self.enabled_sources().values())

    def enabled_sources(self) -> dict[str, Source]:
        """A source's `reference` proofs are a second, larger sample of it."""
        found = {name: source for name, source in self.sources.items() if source.enabled}
        return found | {
            name + _REFERENCE: source.model_copy(
                update={"sample": source.reference, "role": "reference"}
            )
            for name, source in found.items()
            if source.reference
        }

    def source_of(self, row_id: str | int) -> Source:
        """An id begins with its source's name; a row's `source` field may be its own."""
        name = str(row_id).partition("/")[0]
        return self.sources.get(name) or self.enabled_sources()[name]

    def enabled_provers(self) -> dict[str, Prover]:
        return {name: prover for name, prover in self.provers.items() if prover.enabled}

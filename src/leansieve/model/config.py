"""`inference_config.json`: everything that turns a text into a probability, but the weights."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..text.respelling import respelled_lines

CONFIG_NAME = "inference_config.json"
SHIP_FORMAT = 1
_FORMATS = (1, 2)

Precision = Literal["auto", "fp32", "bf16"]


class ModelError(Exception):
    """A model folder, tokenizer or device that cannot be used."""


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class EncodingConfig(Settings):
    max_tokens: int = Field(2048, ge=32)
    """Longer inputs lose their middle."""
    strip_header: bool = True
    strip_comments: bool = False
    compact: bool = False
    """Respell the code in fewer tokens, with one layout. Implies `strip_comments`."""
    standard_names: bool = False
    """With `compact`, respell the names that the file binds by their order of appearance."""
    suffix: str = Field("#", min_length=1, max_length=100)
    """The delimiter after the text; the verdict is read at its last token."""

    def lines(self, source: str) -> list[tuple[int, str]]:
        return respelled_lines(
            source, self.strip_header, self.strip_comments, self.compact, self.standard_names
        )


class MemberConfig(Settings):
    path: str = Field(pattern=r"^[\w-][\w.-]*(/[\w-][\w.-]*)*$")
    """A folder inside the shipped one."""
    head: Literal["classification", "yes_no"]
    classes: tuple[str, ...]
    valid_index: int = Field(ge=0)
    answer_ids: tuple[int, ...] = ()
    """For a yes/no head, the token of each class."""
    weight: float = Field(1.0, gt=0)
    line_head: bool = False
    line_share: float = Field(0.0, ge=0, le=1)
    """How much of the member's log-odds comes from its line head."""
    packed_attention: bool = True
    """Off, each input goes through transformers' own attention by itself."""


class Calibration(Settings):
    """Platt scaling of the ensemble's log-odds, and the cut for `valid`."""

    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = Field(0.5, ge=0, le=1)


class InferenceConfig(Settings):
    format: int = SHIP_FORMAT
    name: str
    encoding: EncodingConfig
    members: tuple[MemberConfig, ...] = Field(min_length=1)
    calibration: Calibration = Calibration()
    precision: Precision = "auto"
    checksums: dict[str, str] = {}
    """SHA-256 of each file that scoring reads."""

    def described(self) -> str:
        """A sentence for the model card, `/info` and the playground."""
        return "The score comes from the fine-tuned model's forward passes alone."


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


Config = TypeVar("Config", bound=InferenceConfig)


def stored_settings(folder: Path) -> dict[str, Any]:
    path = folder / CONFIG_NAME
    if not path.is_file():
        raise ModelError(f"{folder}: not a shipped model (no {CONFIG_NAME}); run `make ship`")
    try:
        settings = dict(json.loads(path.read_text(encoding="utf-8-sig")))
    except (ValueError, TypeError) as error:
        raise ModelError(f"{path}: not valid JSON ({error})") from None
    if settings.get("format", SHIP_FORMAT) not in _FORMATS:
        raise ModelError(f"{path}: format {settings['format']} needs a newer leansieve")
    return settings


def parsed_config(folder: Path, kind: type[Config]) -> Config:
    try:
        return kind.model_validate(stored_settings(folder))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise ModelError(f"{folder / CONFIG_NAME}: {place}: {first['msg']}") from None


def verify_files(folder: Path, config: InferenceConfig) -> None:
    for name, expected in config.checksums.items():
        path = folder / name
        if not path.is_file():
            raise ModelError(f"{path}: missing; copy the shipped folder again")
        if file_digest(path) != expected:
            raise ModelError(f"{path}: damaged (wrong checksum); copy the shipped folder again")
    for member in config.members:
        if not (folder / member.path / "config.json").is_file():
            raise ModelError(f"{folder / member.path}: no such member folder")

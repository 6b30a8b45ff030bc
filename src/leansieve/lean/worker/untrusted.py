"""Vets the reply of a worker in which an attempt's code may have run, and so could say anything."""

from typing import Literal

from pydantic import BaseModel, ValidationError

from leansieve.lean.processes.child import Stopped
from leansieve.lean.worker.requests import Reply


class _Position(BaseModel):
    line: int
    column: int


class _Span(BaseModel):
    pos: _Position
    endPos: _Position | None


class _Message(_Span):
    severity: Literal["info", "warning", "error"]
    data: str


class _Sorry(_Span):
    goal: str


class _Reply(BaseModel):
    messages: list[_Message] = []
    sorries: list[_Sorry] = []


class _Evidence(BaseModel):
    autoBound: list[str]
    evidence: str


class _Acceptance(_Reply):
    outcome: Literal["valid"]
    value: _Evidence


class _Rejection(_Reply):
    outcome: Literal[
        "error", "sorry", "axiom", "unchecked", "no_theorem", "wrong_statement", "own_code",
        "timeout", "crash",
    ]  # fmt: skip
    error: str
    line: int | None = None
    column: int | None = None
    endLine: int | None = None
    parses: bool = True
    autoBound: list[str] = []


def vetted(reply: Reply) -> Reply:
    kind = _Acceptance if reply["outcome"] == "valid" else _Rejection
    try:
        return kind.model_validate(reply).model_dump()
    except ValidationError:
        raise Stopped("crash", "the worker's reply cannot be read") from None

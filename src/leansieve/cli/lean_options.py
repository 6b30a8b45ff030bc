"""The Lean flags that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ValidationError
from typer import Option

from leansieve.lean.options import LeanOptions
from leansieve.system import LeansieveError, describe

_FLAGS: dict[str, tuple[Any, str]] = {
    "project": (Path, "A Lake project whose toolchain and libraries to use."),
    "workers": (int, "Checks at a time.  [default: one for each core that has memory]"),
    "timeout": (float, "Seconds for one check.  [default: 60]"),
    "memory_mb": (int, "Memory cap for one Lean process.  [default: 4096]"),
    "backend": (Literal["worker", "process", "repl", "kimina"], "Only `worker` is strict."),
    "repl": (Path, "The community REPL's binary; implies --backend repl."),
    "kimina_url": (str, "A Kimina Lean Server; implies --backend kimina."),
    "allow_native": (bool, "Accept the axioms of native_decide and bv_decide."),
    "ray": (str, "The address of a Ray cluster to check on."),
    "native_tactics": (bool, "Run Mathlib's tactics as machine code.  [default: on]"),
    "all_messages": (bool, "Go on after the first error, and report every message."),
    "own_code": (
        bool,
        "Check files that run code of their own.  [default: where Lean can be confined]",
    ),
}


def _spelled(name: str) -> str:
    flag = name.replace("_", "-")
    return f"--{flag}/--no-{flag}" if name in ("native_tactics", "own_code") else f"--{flag}"


def with_lean_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command those flags in place of its parameter `options`."""

    @wraps(command)
    def with_flags(**arguments: Any) -> None:
        given = {name: value for name in _FLAGS if (value := arguments.pop(name)) is not None}
        for name, backend in (("repl", "repl"), ("kimina_url", "kimina")):
            if name in given:
                given.setdefault("backend", backend)
        try:
            options = LeanOptions(**given)
        except ValidationError as error:
            raise LeansieveError(describe(error).replace("_", "-")) from None
        command(options=options, **arguments)

    declared = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, Option(_spelled(name), help=meaning)],
        )
        for name, (kind, meaning) in _FLAGS.items()
    ]
    with_flags.__signature__ = inspect.Signature([*declared, *flags])  # type: ignore[attr-defined]
    with_flags.__annotations__ = {flag.name: flag.annotation for flag in (*declared, *flags)}
    return with_flags

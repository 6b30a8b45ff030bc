"""The sets of flags that several commands share. Each set becomes one argument of a command."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ValidationError
from typer import Option

from leansieve.lean.options import Backend, LeanOptions
from leansieve.recipes.searching import SearchOptions
from leansieve.system import LeansieveError, describe

Flags = dict[str, tuple[Any, str]]
Command = Callable[..., None]

_LEAN_FLAGS: Flags = {
    "project": (Path, "A Lake project whose toolchain and libraries to use."),
    "workers": (int, "Checks at a time.  [default: one for each core that has memory]"),
    "timeout": (float, "Seconds for one check.  [default: 60]"),
    "memory_mb": (int, "Memory cap for one Lean process.  [default: 4096]"),
    "backend": (Backend, "[default: the first of these that works]"),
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
_SEARCH_FLAGS: Flags = {
    "seconds": (float, "For each theorem.  [default: 30]"),
    "tactic_seconds": (float, "For one tactic.  [default: 2]"),
    "lean_calls": (int, "At most this many for each search."),
    "method": (Literal["mcts", "best-first"], "[default: mcts]"),
    "model": (Path, "A shipped verifier, to order steps."),
    "value": (Path, "A shipped value model, to score goals."),
    "index": (Path, "Proofs to borrow steps from; see `index`."),
    "policy": (list[str], "A language model; repeat it to rotate.  [default: built in]"),
    "policy_url": (str, "Its OpenAI-compatible endpoint."),
    "policy_key_variable": (str, "The variable with its key."),
    "policy_prompt": (Literal["completion", "chat"], "[default: chat]"),
    "policy_samples": (int, "Replies at a time.  [default: 4]"),
    "policy_max_tokens": (int, "In one reply.  [default: 256]"),
}
_PROVER_FLAGS: Flags = {
    "prover_url": (str, "An OpenAI-compatible endpoint, such as http://127.0.0.1:8000/v1."),
    "key_variable": (str, "The variable with its key."),
    "samples": (int, "For each statement.  [default: 4]"),
    "samples_per_request": (int, "[default: 1]"),
    "concurrency": (int, "Requests at a time.  [default: 8]"),
    "prompt": (Literal["chat", "completion", "kimina"], "[default: chat]"),
    "template_file": (Path, "The prompt's wording, with {code}.  [default: the model card's]"),
    "max_tokens": (int, "In one reply.  [default: 8192]"),
    "temperature": (float, "[default: 1]"),
    "top_p": (float, "[default: 0.95]"),
}


def _prover_settings(prover_url: str | None = None, **given: Any) -> dict[str, Any]:
    return given | {"url": prover_url}


def _spelled(name: str) -> str:
    flag = name.replace("_", "-")
    return f"--{flag}/--no-{flag}" if name in ("native_tactics", "own_code") else f"--{flag}"


def _with_flags(
    parameter: str, flags: Flags, make: Callable[..., Any], command: Command
) -> Command:
    @wraps(command)
    def wrapped(**arguments: Any) -> None:
        given = {name: value for name in flags if (value := arguments.pop(name)) is not None}
        try:
            arguments[parameter] = make(**given)
        except ValidationError as error:
            raise LeansieveError(describe(error).replace("_", "-")) from None
        command(**arguments)

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != parameter]
    for name, (kind, meaning) in flags.items():
        flag = Annotated[kind | None, Option(_spelled(name), help=meaning)]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
        )
    wrapped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapped.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapped


with_lean_options = partial(_with_flags, "options", _LEAN_FLAGS, LeanOptions)
with_prover_settings = partial(_with_flags, "settings", _PROVER_FLAGS, _prover_settings)
with_search_options = partial(_with_flags, "search", _SEARCH_FLAGS, SearchOptions)

"""The error that commands print as one line, without a traceback."""

from pydantic import ValidationError


class LeansieveError(Exception):
    """Something that the user can put right: an input, an option or the set-up."""


def describe(error: ValidationError) -> str:
    """Pydantic's first complaint, as `field: cause`."""
    first = error.errors()[0]
    place = ".".join(str(part) for part in first["loc"])
    cause = "unknown setting" if first["type"] == "extra_forbidden" else first["msg"]
    cause = cause.removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause


def first_line(error: object) -> str:
    return str(error).strip().partition("\n")[0]

"""Attempts that try one stock script on a statement."""

import itertools
import random
from collections.abc import Iterator

from leansieve.gen.attempts import attempt_row
from leansieve.recipes.schema import Battery
from leansieve.records import Row
from leansieve.syntax.claims.binders import bound_names
from leansieve.syntax.files.declarations import opening, theorems
from leansieve.text.lexer import code_tokens


def battery_attempts(statement: Row, battery: Battery, seed: int) -> Iterator[Row]:
    """A script may name `$local`, one of the theorem's binders, and `$defs`, the file's own."""
    source = statement["statement"]
    start = opening(source)
    if start is None:
        return
    rng = random.Random(f"{seed} {statement['id']}")
    words = [token.text for token in code_tokens(source)]
    definitions = [name for word, name in itertools.pairwise(words) if word == "def"]
    target = theorems(source)[-1]
    local = bound_names(target.signature)
    usable = [
        script
        for script in battery.tactics
        if (local or "$local" not in script) and (definitions or "$defs" not in script)
    ]
    inline = "\n" not in source[target.signature_end : target.end]
    for number, script in enumerate(rng.sample(usable, min(battery.per_statement, len(usable)))):
        script = script.replace("$local", rng.choice(local or [""]))
        lines = script.replace("$defs", ", ".join(definitions)).split("\n")
        body = f" {lines[0]}" if inline and len(lines) == 1 else "".join(f"\n  {x}" for x in lines)
        lean = start + body + (source[target.end :] or "\n")
        yield attempt_row(statement, f"@battery-{number}", lean, "battery")

"""`prove --interactive`: a prompt over a `Proof`."""

import io
import sys
from contextlib import suppress
from pathlib import Path

from leansieve.lean.options import LeanOptions
from leansieve.lean.project import usual_header
from leansieve.recipes.searching import SearchOptions
from leansieve.records import Fields
from leansieve.search.proof import Proof
from leansieve.sources.problems import problem_rows
from leansieve.system import LeansieveError, say

_HELP = """\
Type a tactic (end a line with \\ to go on in the next), or:
  undo         take back the last step
  hint         show steps that Lean accepts here
  auto         search for a proof of the first goal
  save [FILE]  write the Lean file
  tree FILE    write the last search as a page
  quit"""


def interact(
    source: Path,
    theorem: str | None,
    out: Path | None,
    options: LeanOptions,
    search: SearchOptions,
    fields: Fields,
) -> None:
    wanted = (
        row
        for row in problem_rows(source, fields, usual_header(options))
        if theorem in (None, str(row["id"]), str(row["id"]).rpartition(":")[2])
    )
    if (row := next(wanted, None)) is None:
        raise LeansieveError(f"{source}: holds no statement {theorem or 'to prove'}")
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8", errors="replace")
    with suppress(ImportError):
        import readline  # noqa: F401  (Gives `input` editing and history.)
    with Proof(row["statement"], options, search=search) as proof:
        say(f"{_HELP}\n\n{row['id']}")
        _Dialogue(proof, source, out).run()


class _Dialogue:
    def __init__(self, proof: Proof, source: Path, out: Path | None) -> None:
        self._proof, self._source, self._out = proof, source, out
        self._saved = proof.lean

    def run(self) -> None:
        self._show_goals()
        try:
            while (line := _read()) not in ("quit", "exit"):
                try:
                    self._obey(line)
                except (LeansieveError, OSError) as error:
                    say(f"error: {error}")
        finally:
            if self._proof.lean != self._saved:
                say(f"\nNot saved:\n{self._proof.lean}")

    def _obey(self, line: str) -> None:
        proof, (word, _, name) = self._proof, line.partition(" ")
        if word in ("save", "tree"):
            self._write(word, Path(name.strip().strip('"')).expanduser() if name else None)
        elif line == "hint":
            hints = [tactic.replace("\n", " \\\n") for tactic in proof.hint()]
            say("\n".join(hints) or "No step helps.")
        elif line in ("", "help"):
            say(_HELP)
        else:
            if line == "undo":
                proof.undo()
            elif line == "auto":
                say(proof.steps[-1] if proof.auto() else "No proof was found.")
            else:
                proof.run(line)
            self._show_goals()

    def _write(self, word: str, path: Path | None) -> None:
        if (path := path or (self._out if word == "save" else None)) is None:
            raise LeansieveError(f"name a file: {word} FILE")
        if path.resolve() == self._source.resolve():
            raise LeansieveError(f"{path}: is the input; name another file")
        if word == "save":
            self._proof.save(path)
            self._saved = self._proof.lean
        else:
            self._proof.save_tree(path)
        say(f"Wrote {path}")

    def _show_goals(self) -> None:
        say("\n\n".join(self._proof.goals) or "No goals. Lean accepts the proof.")


def _read() -> str:
    try:
        text = input("> ").strip()
        while text.endswith("\\"):
            text = f"{text[:-1].rstrip()}\n{input('. ').rstrip()}"
    except EOFError:
        return "quit"
    return text
